import type { Insertable } from 'kysely';
import { rowBatches } from './batches.js';
import { type Queries, isOnServer } from './database.js';
import { prepared } from './prepared.js';
import type { Tables } from './tables.js';

/**
 * Inserts rows in their order, for paths that must be fast. On a server round trips cost most, so rows share a statement.
 * In SQLite building a statement does, so each row reuses one. Every row must have the same columns.
 */
export function rowInserter<Table extends keyof Tables, Returned extends string = never>(
  table: Table,
  ...returning: Returned[]
): (db: Queries, rows: Insertable<Tables[Table]>[]) => Promise<Record<Returned, unknown>[]> {
  const build = (db: Queries, rows: object | object[]): ReturnType<Parameters<typeof prepared>[0]> => {
    const insert = db.insertInto(table).values(rows as never);
    return returning.length > 0 ? insert.returning(returning as never) : insert;
  };
  const insertOne = prepared(build);
  return async (db, rows) => {
    const returned: unknown[] = [];
    if (rows.length === 1 || !isOnServer(db)) for (const row of rows) returned.push(...(await insertOne(db, row)));
    else
      for (const batch of rowBatches(rows)) returned.push(...(await db.executeQuery(build(db, batch).compile())).rows);
    return returned as Record<Returned, unknown>[];
  };
}
