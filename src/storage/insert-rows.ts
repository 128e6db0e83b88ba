import type { CompiledQuery, Insertable } from 'kysely';
import { rowBatches } from './batches.js';
import { type Queries, isOnServer } from './database.js';
import type { Tables } from './tables.js';

/** A statement costs SQLite much the same for one row as for several, so a few shapes are prepared and reused. */
const SIZES = [20, 4, 1];

/** Inserts rows in their order, for paths that must be fast. Every row must have the same columns. */
export function rowInserter<Table extends keyof Tables, Returned extends string = never>(
  table: Table,
  ...returning: Returned[]
): (db: Queries, rows: Insertable<Tables[Table]>[]) => Promise<Record<Returned, unknown>[]> {
  type Result = Record<Returned, unknown>;
  const compile = (db: Queries, rows: object[]): CompiledQuery<Result> => {
    const insert = db.insertInto(table).values(rows as never);
    return (returning.length > 0 ? insert.returning(returning as never) : insert).compile();
  };
  const shapes = new Map<number, { columns: string[]; query: CompiledQuery<Result> }>();
  const reuse = (db: Queries, rows: Record<string, unknown>[]): CompiledQuery<Result> => {
    if (!shapes.has(rows.length)) shapes.set(rows.length, { columns: Object.keys(rows[0]!), query: compile(db, rows) });
    const { columns, query } = shapes.get(rows.length)!;
    const parameters = [];
    for (const row of rows) for (const column of columns) parameters.push(row[column]);
    return { ...query, parameters };
  };

  return async (db, rows) => {
    const returned: Result[] = [];
    const [groups, queryFor] = isOnServer(db) ? [rowBatches(rows), compile] : [inSizes(rows), reuse];
    for (const group of groups)
      returned.push(...(await db.getExecutor().executeQuery<Result>(queryFor(db, group))).rows);
    return returned;
  };
}

function* inSizes<T>(rows: T[]): Generator<T[]> {
  let start = 0;
  for (const size of SIZES) for (; start + size <= rows.length; start += size) yield rows.slice(start, start + size);
}
