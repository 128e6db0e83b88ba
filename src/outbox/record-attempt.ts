import type { Queries } from '../storage/database.js';
import { later } from '../time/durations.js';
import type { OutboxMessage, Outcome } from './courier.js';
import * as store from './outbox-store.js';
import { retryDelay } from './retry-policy.js';

export interface Attempt {
  message: OutboxMessage;
  outcome: Outcome;
  at: Date;
}

// Five days of retries would otherwise leave thousands of rows that say the same.
const KEPT_FIRST = 10;
const KEPT_LAST = 90;

export function isOutOfTime({ message, outcome, at }: Attempt): boolean {
  return outcome.result === 'failed' && at >= message.expires_at;
}

/** Returns whether this has parked the message. */
export async function recordAttempt(db: Queries, attempt: Attempt, now: Date): Promise<boolean> {
  const { message, outcome, at } = attempt;
  const settlement = settlementOf(attempt, now);
  const [settled] = await store.settleClaimed(db, { id: message.id, claim: message.claim, ...settlement });
  if (!settled) return false;
  const number = settlement.attempts;
  await store.insertAttempt(db, {
    message_id: message.id,
    number,
    attempted_at: at,
    http_status: outcome.httpStatus,
    error: outcome.error,
  });
  if (number > KEPT_FIRST + KEPT_LAST) await store.deleteAttempt(db, message.id, number - KEPT_LAST);
  if (settlement.finished_at) await store.releaseFollower(db, { queue: message.queue, afterId: message.id, now });
  return settlement.state === 'parked';
}

function settlementOf(attempt: Attempt, now: Date): store.Settlement {
  const { message, outcome } = attempt;
  const failures = message.failures + Number(outcome.result === 'failed');
  const counts = { attempts: message.attempts + 1, failures, last_error: outcome.error };
  if (outcome.result !== 'failed') {
    return {
      ...counts,
      state: outcome.result === 'delivered' ? 'delivered' : 'dropped',
      due_at: null,
      finished_at: now,
    };
  }
  if (isOutOfTime(attempt)) return { ...counts, state: 'parked', due_at: null, finished_at: null };
  return {
    ...counts,
    state: 'pending',
    due_at: later(now, retryDelay(failures, outcome.retryAfter, now, Math.random())),
    finished_at: null,
  };
}
