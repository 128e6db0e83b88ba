import type { SelectQueryBuilder } from 'kysely';
import type { Scope } from '../access/scope.js';
import type { StreamName } from '../names.js';
import type { PageQuery } from '../schema-types.js';
import type { Queries } from '../storage/database.js';
import { type Page, readPage } from '../storage/pages.js';
import type { Tables } from '../storage/tables.js';
import { DAY, MINUTE, later } from '../time/durations.js';

export type StalledInstance = StreamName & { id: number; scheduled_at: Date };

// Another scheduler needs a moment to report a start.
const GRACE_MS = 5 * MINUTE;

/** Oldest first. */
export function listStalled(db: Queries, scope: Scope, now: Date, page: PageQuery): Promise<Page<StalledInstance>> {
  const query = stalled(db, scope, now)
    .innerJoin('streams', 'streams.id', 'stream_id')
    .select(['instances.id', 'scheduled_at', 'workstation', 'name as stream'])
    .orderBy('scheduled_at')
    .orderBy('instances.id');
  return readPage<StalledInstance, [number, number]>(
    page,
    2,
    (row) => [+row.scheduled_at, row.id],
    (after, count) => {
      if (!after) return query.limit(count).execute();
      const time = new Date(after[0]);
      return query
        .where('scheduled_at', '>=', time)
        .where((eb) => eb.or([eb('scheduled_at', '>', time), eb('instances.id', '>', after[1])]))
        .limit(count)
        .execute();
    },
  );
}

export async function countStalled(db: Queries, scope: Scope, now: Date): Promise<number> {
  return (
    await stalled(db, scope, now)
      .select((eb) => eb.fn.countAll<number>().as('count'))
      .executeTakeFirstOrThrow()
  ).count;
}

/** Instances of the last day that wait in silence: a job is waiting, and none is running, has failed or waits on a remote. */
function stalled(db: Queries, scope: Scope, now: Date): SelectQueryBuilder<Tables, 'instances', object> {
  const onRemotes = db
    .selectFrom('shadow_attempts')
    .innerJoin('jobs', 'jobs.id', 'job_id')
    .select('instance_id')
    .where('is_open', '=', true);
  const query = db
    .selectFrom('instances')
    .where('scheduled_at', '>=', later(now, -DAY))
    .where('scheduled_at', '<=', later(now, -GRACE_MS))
    .where('state', '=', 'current')
    .where((eb) => {
      const jobs = eb.selectFrom('jobs').select('jobs.instance_id').whereRef('jobs.instance_id', '=', 'instances.id');
      return eb.and([
        eb.exists(jobs.where('status', '=', 'waiting')),
        eb.not(eb.exists(jobs.where('status', 'in', ['running', 'failed']))),
      ]);
    })
    .where('instances.id', 'not in', onRemotes);
  return scope
    ? query.where(
        'stream_id',
        'in',
        db.selectFrom('streams').select('streams.id').where('workstation_key', 'in', scope),
      )
    : query;
}
