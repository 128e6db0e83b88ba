import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { streamLabel } from '../../names.js';
import { ApiRefusal } from '../../protocol/api-client.js';
import { validate } from '../../protocol/schemas.js';
import type { HostReport, HostReportResult } from '../../schema-types.js';
import { showInstant } from '../../time/instants.js';
import { awaitReadiness } from '../await-readiness.js';
import { STOP_SIGNALS, runChild } from '../child-command.js';
import { type ClientOptions, clientCommand, connect } from '../connection.js';
import { DataFolder } from '../data-folder.js';
import { Exit, ExitError, onSignals } from '../exit.js';
import { type InstanceOptions, addInstanceOptions, selectorOf } from '../instance-options.js';
import { sendKeepAlives } from '../keep-alives.js';
import { problemInWords, warn } from '../output.js';
import { type PatienceOptions, addPatienceOptions } from '../patience.js';
import { SavedReports, Unsent } from '../saved-reports.js';

interface RunOptions extends ClientOptions, InstanceOptions, PatienceOptions {
  whenReady?: boolean;
  verbose?: boolean;
}

export function addRun(program: Command, argv: string[]): void {
  const command = clientCommand(
    program,
    'run <workstation> <stream> <job> [command...]',
    'run a command and report it as a job',
  ).usage('<workstation> <stream> <job> [options] -- <command...>');
  addPatienceOptions(
    addInstanceOptions(command).option('--when-ready', 'first wait until all that the job follows has succeeded'),
  )
    .option('--verbose', 'say which instance this is, as it does at a terminal')
    .action((workstation: string, stream: string, job: string, words: string[], options: RunOptions) => {
      // Without the "--", one of the command's own flags could be taken for ours.
      if (!words[0] || argv.indexOf('--') !== argv.length - words.length - 1) {
        throw new ExitError(
          Exit.usage,
          'Put "--" and then the command after the three names: shadowbind run WORKSTATION STREAM JOB -- COMMAND…',
        );
      }
      if (!options.whenReady && (options.timeout !== undefined || options.followReruns)) {
        throw new ExitError(
          Exit.usage,
          '--timeout and --follow-reruns are about waiting. Add --when-ready, or remove them.',
        );
      }
      return run({ workstation, stream, job }, words, options);
    });
}

async function run(
  name: Pick<HostReport, 'workstation' | 'stream' | 'job'>,
  words: string[],
  options: RunOptions,
): Promise<void> {
  // The moment at which cron started this process, however long that took to load.
  const selector = selectorOf(options) ?? { startedAt: new Date(performance.timeOrigin).toISOString() };
  const start = validate('host-report', {
    ...name,
    ...selector,
    runId: randomUUID(),
    status: 'running',
    keepAlive: true,
  });
  const client = connect(options);
  const saved = new SavedReports(new DataFolder(options.data), client);
  // Cron mails whatever a job prints, so a run that goes well prints nothing there.
  const tell = options.verbose || process.stderr.isTTY ? warn : (): void => {};

  saved.warnOfStranded();
  saved.startSender();
  const started = options.whenReady
    ? await awaitReadiness(client, start, options, warn)
    : await saved.sendOrSave(start);
  const confirmed = started instanceof Unsent ? undefined : started;
  if (started instanceof Unsent)
    warn(`${started.why}. The command runs all the same${started.isSaved ? ', and its reports are sent later' : ''}.`);
  if (confirmed)
    tell(
      `Running "${name.job}" of ${streamLabel(name)} at ${showInstant(confirmed.scheduledAt)}${confirmed.added ? ', an instance added for it' : ''}.`,
    );
  if (confirmed?.detail) warn(confirmed.detail);

  // A stop signal that comes as the command ends must not cut off its report.
  const allowSignals = onSignals(STOP_SIGNALS, () => {});
  const scheduledAt = confirmed?.scheduledAt ?? (start.scheduledAt && new Date(start.scheduledAt).toISOString());
  const stopKeepAlives = sendKeepAlives(client, start.runId!, confirmed?.keepAliveSeconds);
  const returnCode = await runChild(words, {
    ...process.env,
    // Left out when unknown, so that neither a guess nor an outer job's time reaches the command.
    SHADOWBIND_SCHEDULED_AT: scheduledAt,
    SHADOWBIND_SCHEDULED_ZONE: confirmed?.timeZone ?? undefined,
  }).finally(stopKeepAlives);
  const status = returnCode === 0 ? 'succeeded' : 'failed';
  const ended = await reportEnd(
    saved,
    { ...(confirmed ? { ...name, scheduledAt, runId: start.runId, continued: true } : start), status, returnCode },
    confirmed !== undefined,
  );
  allowSignals();

  // Standard output belongs to the command.
  if (options.json)
    process.stderr.write(
      `${JSON.stringify({ ...name, scheduledAt: ended?.scheduledAt ?? scheduledAt ?? null, status, returnCode, reported: ended?.outcome === 'recorded' })}\n`,
    );
  if (returnCode !== 0) throw new ExitError(returnCode);
}

/** Whatever becomes of this report, the exit code stays the command's. */
async function reportEnd(
  saved: SavedReports,
  report: HostReport,
  wasReachable: boolean,
): Promise<HostReportResult | undefined> {
  const at = new Date();
  try {
    const result = await saved.sendOrSave(report);
    if (!(result instanceof Unsent)) {
      if (result.outcome === 'ignored') warn(result.detail!);
      return result;
    }
    if (wasReachable && result.isSaved) warn(`${result.why}. The report is saved and will be sent later.`);
  } catch (error) {
    if (!(error instanceof ApiRefusal)) throw error;
    warn(`The command ended, but its report was refused. ${problemInWords(error.problem)}`);
    saved.save(report, at, error.problem);
  }
  return undefined;
}
