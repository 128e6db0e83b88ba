import type { LinkStatus } from '../schema-types.js';
import type { LinkFacts } from './procedures.js';

/** `ScheduleTask.Status` is derived from these facts, and decides nothing. SchedGetScheduleTask.sql has the same rule. */
export function linkStatus({ IsTaken, IsEnabled, NextDueTime, HeldAs }: LinkFacts): LinkStatus {
  if (IsTaken) return 'tsProcessing';
  if (!IsEnabled) return 'tsStopped';
  return NextDueTime === null ? 'tsComplete' : (HeldAs ?? 'tsWaiting');
}
