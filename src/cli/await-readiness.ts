import type { ApiClient } from '../protocol/api-client.js';
import { hasFailed } from '../protocol/bind-states.js';
import type { HostReport, HostReportResult, Job } from '../schema-types.js';
import { showInstant } from '../time/instants.js';
import { Exit, ExitError } from './exit.js';
import { Patience, type PatienceOptions } from './patience.js';

/** Returns once the service has confirmed that the job is ready and has recorded its start, and in no other case. */
export async function awaitReadiness(
  client: ApiClient,
  start: HostReport,
  options: PatienceOptions,
  tell: (text: string) => void,
): Promise<HostReportResult> {
  const patience = new Patience(options.timeout);
  let body: HostReport = { ...start, whenReady: true, followReruns: options.followReruns };
  for (let told = ''; ;) {
    const result = await patience.call(({ wait, deadlineMs }) =>
      client.call<HostReportResult>('POST', '/v1/host-reports', { body, query: { wait }, deadlineMs }),
    );
    if (result.outcome !== 'not-ready') return result;
    body = {
      ...body,
      scheduledAt: result.scheduledAt,
      date: undefined,
      startedAt: undefined,
      once: start.startedAt !== undefined,
    };

    const state = `"${start.job}" of the instance at ${showInstant(result.scheduledAt)} waits for ${result.waitingFor.map(blockerInWords).join('; ')}`;
    const failed = options.followReruns ? undefined : result.waitingFor.find(({ status }) => hasFailed(status));
    if (failed) throw new ExitError(exitCodeFor(failed), `Not started: ${state}`);
    if (patience.isOver) throw patience.timedOut(`Not started: ${state}`);
    if (state !== told) tell((told = state));
  }
}

function blockerInWords({ name, status, shadow, task, followsOutside }: Job): string {
  if (followsOutside?.[0]) return `"${name}": ${followsOutside[0].detail}`;
  const detail = (shadow ?? task)?.detail;
  return `"${name}" (${status})${detail ? `: ${detail}` : ''}`;
}

function exitCodeFor({ shadow, followsOutside }: Job): number {
  if (followsOutside?.[0]?.held || shadow?.state === 'failed-ltp' || shadow?.state === 'failed-cp')
    return Exit.bindFailed;
  return shadow?.state === 'refused' || shadow?.state === 'undeliverable' || shadow?.state === 'vanished'
    ? Exit.refused
    : Exit.failed;
}
