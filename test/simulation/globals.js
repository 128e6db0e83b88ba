import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import { Random } from './random.js';

/** Replaces what the engine takes from Node rather than from its parts. Returns what puts it back. */
export function replaceGlobals(seed) {
  const [random, realRandom, { scryptSync }] = [new Random(-seed), Math.random, crypto];
  let elapsed = 0;
  // These two decide the jitter of retries and where a group of commits ends.
  Math.random = () => random.next();
  performance.now = () => (elapsed += random.int(0, 8));
  // At its real cost, deriving the key at each restart takes a sixth of a run.
  crypto.scryptSync = (key, salt, length) => scryptSync(key, salt, length, { cost: 2 });
  syncBuiltinESMExports();
  return () => {
    Math.random = realRandom;
    delete performance.now;
    crypto.scryptSync = scryptSync;
    syncBuiltinESMExports();
  };
}
