import { type SelectQueryBuilder, sql } from 'kysely';
import type { Scope } from '../access/scope.js';
import { BindStatus } from '../protocol/bind-states.js';
import type { Bind, PageQuery } from '../schema-types.js';
import type { Queries } from '../storage/database.js';
import { type Page, mapPage, readPage } from '../storage/pages.js';
import type { Tables } from '../storage/tables.js';
import type { BindRow } from './bind-store.js';
import { bindView } from './bind-view.js';

export type BindGroup = 'all' | 'open' | 'failed';

/** With the name of the engine or token that asked, unless that has been deleted. */
export type BoardBind = Bind & { caller: string | null };

type BindsQuery = SelectQueryBuilder<Tables, 'binds', object>;

/** Newest first: the failed ones by when they failed, the others by when they came. */
export async function listNewestBinds(
  db: Queries,
  scope: Scope,
  group: BindGroup,
  page: PageQuery,
  failedSince = new Date(0),
): Promise<Page<BoardBind>> {
  const read = (
    before: [number, number] | undefined,
    count: number,
  ): Promise<(BindRow & { caller: string | null })[]> => {
    let query =
      group === 'failed' ? failedBinds(db, scope, failedSince).orderBy('finished_at', 'desc') : visible(db, scope);
    if (group === 'open') query = query.where('finished_at', 'is', null);
    if (before && group === 'failed') {
      const time = new Date(before[0]);
      query = query
        .where('finished_at', '<=', time)
        .where((eb) => eb.or([eb('finished_at', '<', time), eb('binds.id', '<', before[1])]));
    } else if (before) query = query.where('binds.id', '<', before[1]);
    return query
      .leftJoin('callers', 'callers.id', 'caller_id')
      .selectAll('binds')
      .select('callers.name as caller')
      .orderBy('binds.id', 'desc')
      .limit(count)
      .execute();
  };
  const rows = await readPage(page, 2, (row): [number, number] => [+(row.finished_at ?? 0), row.id], read);
  return mapPage(rows, (row) => ({ ...bindView(row), caller: row.caller }));
}

export async function countFailedBinds(db: Queries, scope: Scope, since: Date): Promise<number> {
  return (
    await failedBinds(db, scope, since)
      .select((eb) => eb.fn.countAll<number>().as('count'))
      .executeTakeFirstOrThrow()
  ).count;
}

export async function callerOfBind(db: Queries, { id }: Bind): Promise<string | undefined> {
  return (
    await db
      .selectFrom('binds')
      .innerJoin('callers', 'callers.id', 'caller_id')
      .select('name')
      .where('public_id', '=', id)
      .executeTakeFirst()
  )?.name;
}

function failedBinds(db: Queries, scope: Scope, since: Date): BindsQuery {
  // Only a literal matches a filtered index.
  return visible(db, scope)
    .where('status', '>=', sql.lit<number>(BindStatus.failedLtp))
    .where('finished_at', '>=', since);
}

function visible(db: Queries, scope: Scope): BindsQuery {
  const query = db.selectFrom('binds');
  if (!scope) return query;
  // As a test of each row, so that the order still comes from an index and a page ends the read.
  return query.where((eb) =>
    eb.exists(
      eb
        .selectFrom('streams')
        .select('streams.id')
        .whereRef('streams.id', '=', 'stream_id')
        .where('workstation_key', 'in', scope),
    ),
  );
}
