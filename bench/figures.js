import { setTimeout as sleep } from 'node:timers/promises';
import { ON_SERVER } from './subjects.js';

const LIMIT_MS = 600_000;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function until(find, pauseMs = 200) {
  for (const end = Date.now() + LIMIT_MS; Date.now() < end; await sleep(pauseMs)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error('The benchmark waited too long.');
}

export function report(what, figure, isMet) {
  console.log(`${what.padEnd(29)}${figure}${isMet ? '' : ', which misses its target'}`);
  if (!isMet && !ON_SERVER) process.exitCode = 1;
}
