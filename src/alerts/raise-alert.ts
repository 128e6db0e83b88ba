import type { Transaction } from '../storage/database.js';
import type { AlertKind } from '../storage/email-tables.js';
import type { Clock } from '../time/clock.js';

/** Notes trouble for the people on call, in the transaction that causes it. */
export type RaiseAlert = (tx: Transaction, kind: AlertKind, text: string) => Promise<void>;

export const NO_ALERTS: RaiseAlert = () => Promise.resolve();

/** A row for each, so that troubles on different streams never wait for one counter. */
export function storeAlerts(clock: Clock): RaiseAlert {
  return async ({ db }, kind, text) =>
    void (await db.insertInto('alerts').values({ kind, text, raised_at: clock.now() }).execute());
}
