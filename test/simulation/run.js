import { parseArgs } from 'node:util';
import { simulate } from './simulate.js';

const { values } = parseArgs({
  options: {
    seed: { type: 'string' },
    from: { type: 'string', default: '1' },
    count: { type: 'string', default: '1000' },
  },
});
const isSingle = values.seed !== undefined;
const [first, count] = isSingle ? [Number(values.seed), 1] : [Number(values.from), Number(values.count)];
if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1) {
  console.error('Give whole numbers: --seed N, or --from N and --count N.');
  process.exit(2);
}

const [started, totals] = [Date.now(), {}];
let failures = 0;
for (let seed = first; seed < first + count; seed++) {
  const result = await simulate(seed).catch((error) => error);
  if (isSingle) console.log(result.trace.join('\n'));
  for (const [kind, number] of Object.entries(result.counts ?? {})) totals[kind] = (totals[kind] ?? 0) + number;
  if (result instanceof Error) {
    failures += 1;
    console.error(isSingle ? result.cause : result.message);
  }
  if ((seed - first) % 100 === 99) console.log(`${seed - first + 1} seeds run`);
}
for (const kind of Object.keys(totals).sort()) console.log(`${String(totals[kind]).padStart(8)}  ${kind}`);
console.log(`${count - failures} of ${count} seeds passed in ${Math.round((Date.now() - started) / 1000)} s`);
process.exitCode = failures > 0 ? 1 : 0;
