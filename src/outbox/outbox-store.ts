import type { MessageState } from '../schema-types.js';
import { DELETE_BATCH_SIZE } from '../storage/batches.js';
import type { Queries, Row } from '../storage/database.js';
import { prepared } from '../storage/prepared.js';
import type { OutboxMessage } from './courier.js';

export const insertMessage = prepared((db, row: Omit<OutboxMessage, 'id'>) => db.insertInto('outbox').values(row));

const followTail = prepared((db, { queue }: { queue: string }) =>
  db
    .updateTable('outbox')
    .set((eb) => ({ followers: eb('followers', '+', 1) }))
    .where('id', '=', (eb) =>
      eb
        .selectFrom('outbox')
        .select((eb) => eb.fn.max('id').as('id'))
        .where('queue', '=', queue),
    )
    .where('finished_at', 'is', null)
    .returning('id'),
);

/**
 * Whether a new message must wait behind another. The write locks that message, so whoever finishes it either has
 * done so already or will find its follower.
 */
export async function joinQueue(db: Queries, queue: string): Promise<boolean> {
  return (await followTail(db, { queue })).length > 0;
}

export const releaseFollower = prepared((db, { queue, afterId, now }: { queue: string; afterId: number; now: Date }) =>
  db
    .updateTable('outbox')
    .set({ state: 'pending', due_at: now })
    .where('id', '=', (eb) =>
      eb
        .selectFrom('outbox')
        .select((eb) => eb.fn.min('id').as('id'))
        .where('queue', '=', queue)
        .where('id', '>', afterId),
    ),
);

interface Claim {
  destination: string;
  now: Date;
  until: Date;
  claim: string;
  count: number;
}

const markClaimed = prepared((db, values: Claim) =>
  db
    .updateTable('outbox')
    .set({ claim: values.claim, due_at: values.until })
    .where('due_at', '<=', values.now)
    .where('id', 'in', (eb) =>
      eb
        .selectFrom('outbox')
        .select('id')
        .where('destination', '=', values.destination)
        .where('due_at', '<=', values.now)
        .orderBy('due_at')
        .limit(values.count)
        .skipLocked(),
    )
    .returning('id'),
);

export async function claimDue(db: Queries, claim: Claim): Promise<OutboxMessage[]> {
  const ids = (await markClaimed(db, claim)).map(({ id }) => id);
  return ids.length === 0 ? [] : db.selectFrom('outbox').selectAll().where('id', 'in', ids).execute();
}

export type Settlement = Pick<
  OutboxMessage,
  'state' | 'attempts' | 'failures' | 'last_error' | 'due_at' | 'finished_at'
>;

/** Returns no row if the claim has passed to someone else or the message is gone. */
export const settleClaimed = prepared(
  (db, { id, claim, ...settlement }: Settlement & Pick<OutboxMessage, 'id' | 'claim'>) =>
    db
      .updateTable('outbox')
      .set({ ...settlement, claim: null })
      .where('id', '=', id)
      .where('claim', '=', claim)
      .returning('id'),
);

export const insertAttempt = prepared((db, row: Row<'outbox_attempts'>) =>
  db.insertInto('outbox_attempts').values(row),
);

export async function deleteAttempt(db: Queries, messageId: number, number: number): Promise<void> {
  await db.deleteFrom('outbox_attempts').where('message_id', '=', messageId).where('number', '=', number).execute();
}

export const nextDue = prepared((db, { destination }: { destination: string }) =>
  db
    .selectFrom('outbox')
    .select('due_at')
    .where('destination', '=', destination)
    .where('due_at', 'is not', null)
    .orderBy('due_at')
    .limit(1),
);

/** Steps from one destination to the next, so that a long backlog costs no more than a short one. */
export const nextDestination = prepared((db, { after }: { after: string }) =>
  db
    .selectFrom('outbox')
    .select(['destination', 'due_at'])
    .where('destination', '>', after)
    .where('due_at', 'is not', null)
    .orderBy('destination')
    .orderBy('due_at')
    .limit(1),
);

export async function deleteQueue(db: Queries, queue: string): Promise<void> {
  await db.deleteFrom('outbox').where('queue', '=', queue).execute();
}

export async function deleteFinished(db: Queries, before: Date): Promise<number> {
  const { numDeletedRows } = await db
    .deleteFrom('outbox')
    .where('id', 'in', (eb) =>
      eb.selectFrom('outbox').select('id').where('finished_at', '<', before).limit(DELETE_BATCH_SIZE),
    )
    .executeTakeFirstOrThrow();
  return Number(numDeletedRows);
}

export async function countFinished(db: Queries, before: Date): Promise<number> {
  return (
    await db
      .selectFrom('outbox')
      .select((eb) => eb.fn.countAll<number>().as('count'))
      .where('finished_at', '<', before)
      .executeTakeFirstOrThrow()
  ).count;
}

export async function hasUnfinished(db: Queries, queue: string): Promise<boolean> {
  const query = db.selectFrom('outbox').select('id').where('queue', '=', queue).where('finished_at', 'is', null);
  return (await query.limit(1).execute()).length > 0;
}

export function findMessage(db: Queries, id: number): Promise<OutboxMessage | undefined> {
  return db.selectFrom('outbox').selectAll().where('id', '=', id).executeTakeFirst();
}

export function listMessages(
  db: Queries,
  filter: { state?: MessageState; queue?: string },
  afterId: number,
  count: number,
): Promise<OutboxMessage[]> {
  let query = db.selectFrom('outbox').selectAll().where('id', '>', afterId);
  if (filter.queue !== undefined) query = query.where('queue', '=', filter.queue);
  if (filter.state !== undefined) query = query.where('state', '=', filter.state);
  if (filter.state !== undefined && filter.state !== 'delivered' && filter.state !== 'dropped')
    query = query.where('finished_at', 'is', null);
  return query.orderBy('id').limit(count).execute();
}

export function listAttempts(db: Queries, messageId: number): Promise<Row<'outbox_attempts'>[]> {
  return db.selectFrom('outbox_attempts').selectAll().where('message_id', '=', messageId).orderBy('number').execute();
}

/** Gives a parked message, and those behind it, their time again. Returns false if it was not parked. */
export async function unpark(db: Queries, { id, queue }: OutboxMessage, now: Date, expiresAt: Date): Promise<boolean> {
  const unparked = await db
    .updateTable('outbox')
    .set({ state: 'pending', due_at: now, failures: 0 })
    .where('id', '=', id)
    .where('state', '=', 'parked')
    .returning('id')
    .executeTakeFirst();
  if (unparked)
    await db
      .updateTable('outbox')
      .set({ expires_at: expiresAt })
      .where('queue', '=', queue)
      .where('id', '>=', id)
      .execute();
  return unparked !== undefined;
}

export function countUnfinished(db: Queries): Promise<{ state: MessageState; count: number; oldest_at: Date }[]> {
  return db
    .selectFrom('outbox')
    .select((eb) => ['state', eb.fn.countAll<number>().as('count'), eb.fn.min('created_at').as('oldest_at')])
    .where('finished_at', 'is', null)
    .groupBy('state')
    .execute();
}
