import { type Principal, isOperator } from '../access/principal.js';
import { type Scope, requireInScope } from '../access/scope.js';
import { InvalidField, Refusal } from '../errors.js';
import { didYouMean, streamLabel } from '../names.js';
import { hasFailed } from '../protocol/bind-states.js';
import type { Waiters } from '../runtime/waiters.js';
import type { HostReport, HostReportResult } from '../schema-types.js';
import type { Database, Queries, Transaction } from '../storage/database.js';
import type { Clock } from '../time/clock.js';
import { parseOptionalInstant, showInstant } from '../time/instants.js';
import { readDefinition } from './definition-store.js';
import { requireJob } from './find-target.js';
import type { FollowFlags } from './follow-flags.js';
import type { Instances } from './instances.js';
import { JobGraph } from './job-rules.js';
import type { JobStatuses } from './job-statuses.js';
import { type JobRow, findJobs } from './job-store.js';
import { followAsJob, jobViewer } from './job-views.js';
import type { KeepAlives } from './keep-alives.js';
import { checkSelector, inDoubt, pickInstance } from './pick-instance.js';
import type { LockedJob, PlanEvents } from './plan-events.js';
import { readFollows } from './read-follows.js';
import { labelOf, phaseAt } from './stream-facts.js';
import { lockStream } from './stream-store.js';
import { suggestStream } from './suggest-stream.js';

interface Located {
  target: LockedJob;
  added: boolean;
  warning: string | undefined;
}

/**
 * Reports from `shadowbind run` and `report`, whose host may not know its instance's exact time. Picking the
 * instance, checking it and recording the status are one transaction, so two starts cannot both find it free.
 */
export class HostReporter {
  constructor(
    private readonly database: Database,
    private readonly instances: Instances,
    private readonly statuses: JobStatuses,
    private readonly followers: FollowFlags,
    private readonly events: PlanEvents,
    private readonly keepAlives: KeepAlives,
    private readonly instanceWatchers: Waiters<number>,
    private readonly clock: Clock,
  ) {}

  async report(principal: Principal, report: HostReport, waitMs: number, gone: AbortSignal): Promise<HostReportResult> {
    requireInScope(principal.scope, report.workstation);
    checkSelector(report);
    if (report.keepAlive && report.runId === undefined)
      throw new InvalidField(['runId'], 'Give this along with keepAlive.');
    const once = report.once === true || report.startedAt !== undefined;
    const attempt = (given: HostReport): Promise<[HostReportResult, LockedJob]> =>
      this.database.transaction((tx) => this.apply(tx, principal, { ...given, once }));
    const mustWait = (blockers: Pick<JobRow, 'status'>[]): boolean =>
      blockers.length > 0 && (report.followReruns === true || !blockers.some(({ status }) => hasFailed(status)));

    const [first, target] = await attempt(report);
    const { stream, instance } = target;
    if (waitMs === 0 || !mustWait(first.waitingFor)) return first;
    // Only a read, because taking the stream's lock would itself wake the calls that other nodes hold.
    const isFree = async (): Promise<boolean> =>
      !mustWait(await this.blockersOf(this.database.db, principal.scope, target));
    await this.instanceWatchers.hold({ key: instance.id, group: stream.id, timeoutMs: waitMs, gone }, isFree, Boolean);
    if (gone.aborted) return first;
    const [last] = await attempt({ ...report, scheduledAt: first.scheduledAt, date: undefined, startedAt: undefined });
    return { ...last, added: first.added };
  }

  private async apply(
    tx: Transaction,
    principal: Principal,
    report: HostReport,
  ): Promise<[HostReportResult, LockedJob]> {
    const { target, added, warning } = await this.locate(tx, principal, report);
    const { stream, instance, job } = target;
    const ownRun = report.runId !== undefined && report.runId === job.run_id;
    if (report.once && !ownRun && (job.status === 'running' || job.status === 'succeeded')) {
      const why = `"${job.name}" ${job.status === 'running' ? 'is already running' : 'has already succeeded'} in the instance at ${showInstant(instance.scheduled_at)}.`;
      throw await inDoubt(tx.db, stream, instance.scheduled_at, job.name, why);
    }

    const picked = {
      scheduledAt: instance.scheduled_at.toISOString(),
      timeZone: phaseAt(stream, instance.scheduled_at)?.timeZone ?? null,
      added,
      keepAliveSeconds: this.keepAlives.everySeconds,
    };
    const waitingFor = report.whenReady && !ownRun ? await this.blockersOf(tx.db, principal.scope, target) : [];
    // Also for a follow that is met, as that may change while the host waits for something else.
    if (waitingFor.length > 0) await this.followers.asked(tx, instance);
    if (waitingFor.length > 0)
      return [{ ...picked, outcome: 'not-ready', detail: warning ?? null, waitingFor }, target];

    const { status, returnCode, runId, at } = report;
    const whyIgnored = await this.statuses.report(tx, target, {
      status,
      returnCode,
      runId,
      isContinued: report.continued,
      aliveUntil: report.keepAlive && status === 'running' ? this.keepAlives.nextLimit() : undefined,
      at: parseOptionalInstant(at),
      byOperator: isOperator(principal),
    });
    return [
      { ...picked, outcome: whyIgnored ? 'ignored' : 'recorded', detail: whyIgnored ?? warning ?? null, waitingFor },
      target,
    ];
  }

  private async locate(tx: Transaction, { scope }: Principal, report: HostReport): Promise<Located> {
    const stream = await lockStream(tx.db, report);
    const definition = (await readDefinition(tx.db, stream.id))?.definition;
    const pick = await pickInstance(tx.db, stream, definition, report, this.clock.now());
    if (!(pick instanceof Date))
      return { target: await requireJob(tx.db, stream, pick, report.job), added: false, warning: undefined };

    let warning: string | undefined;
    if (!definition) {
      // An instance made up on the spot follows nothing, so a misspelt name would be ready at once.
      const suggestion = stream.is_known ? undefined : await suggestStream(tx.db, scope, report);
      const hint = didYouMean(suggestion && streamLabel(suggestion));
      if (report.whenReady)
        throw new Refusal(
          'not-found',
          `stream: ${labelOf(stream)} has no definition, so nothing says when "${report.job}" is ready.${hint || ' Save it first.'}`,
        );
      if (stream.retired_at)
        warning = `${labelOf(stream)} has been deleted, so an instance was added for this run alone.`;
      if (!stream.is_known)
        warning = `${streamLabel(report)} was not known, so it was added as a stream with no run cycles.${hint}`;
    }
    const instance = await this.instances.addTo(tx, scope, stream, report, pick, definition ? undefined : [report.job]);
    return { target: await requireJob(tx.db, stream, instance, report.job), added: true, warning };
  }

  /** None for a job that is gone. */
  private async blockersOf(
    db: Queries,
    scope: Scope,
    { instance, job }: LockedJob,
  ): Promise<HostReportResult['waitingFor']> {
    const graph = new JobGraph(await findJobs(db, [instance.id]));
    const current = graph.jobs.find(({ name_key }) => name_key === job.name_key);
    if (!current) return [];
    const blockers = graph.blockers(current);
    const followsOf = await readFollows(db, scope, [instance]);
    const view = await jobViewer(db, this.events, blockers, followsOf);
    const outside = new Set([current, ...blockers].flatMap(followsOf).filter(({ met }) => !met));
    return [
      ...blockers.map((blocker) => ({ ...view(blocker, graph), followsOutside: undefined })),
      ...[...outside].map(followAsJob),
    ];
  }
}
