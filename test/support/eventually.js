import { setTimeout as sleep } from 'node:timers/promises';

// A server may take seconds for each new connection of a pool.
const LIMIT_MS = process.env.SHADOWBIND_TEST_DIALECT === 'mssql' ? 60_000 : 20_000;

/** Repeats a check until it neither throws nor gives a falsy value, for effects that cross a real socket. */
export async function eventually(check, between = () => {}, limitMs = LIMIT_MS) {
  for (const end = Date.now() + limitMs; ; await sleep(5)) {
    try {
      const value = await check();
      if (value) return value;
      throw new Error(`still not true: ${check}`);
    } catch (error) {
      if (Date.now() > end) throw error;
    }
    await between();
  }
}
