import { WHOLE_INSTANCE, nameKey } from '../names.js';
import type { JobStatus } from '../schema-types.js';
import type { Queries } from '../storage/database.js';
import { type JobRow, findJob } from './job-store.js';

export const WHOLE_INSTANCE_KEY = nameKey(WHOLE_INSTANCE);

/** A job, or all of an instance's jobs as one. */
export type AwaitedJob = Pick<JobRow, 'instance_id' | 'status' | 'return_code'>;

function wholeStatus(statuses: JobStatus[]): JobStatus {
  const only = (status: JobStatus): boolean => statuses.every((other) => other === status);
  if (statuses.includes('failed')) return 'failed';
  if (statuses.includes('cancelled')) return 'cancelled';
  return only('waiting') ? 'waiting' : only('succeeded') ? 'succeeded' : 'running';
}

/** Undefined if the instance lacks the job or, for the whole of it, has no jobs. */
export async function findAwaited(db: Queries, instanceId: number, key: string): Promise<AwaitedJob | undefined> {
  if (key !== WHOLE_INSTANCE_KEY) return findJob(db, instanceId, key);
  const rows = await db.selectFrom('jobs').select('status').distinct().where('instance_id', '=', instanceId).execute();
  if (rows.length === 0) return undefined;
  return { instance_id: instanceId, status: wholeStatus(rows.map(({ status }) => status)), return_code: null };
}
