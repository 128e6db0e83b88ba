import { setMaxListeners } from 'node:events';
import { messageOf } from '../errors.js';
import { textKey } from '../names.js';
import type { RecipientStatus } from '../schema-types.js';
import type { StepContext } from '../tasks/plugin.js';
import { type Clock, sleep } from '../time/clock.js';
import { SECOND, formatDuration } from '../time/durations.js';
import type { BatchRecorder } from './batch-recorder.js';
import { type Letter, type Mailer, type Verdict, messageIdOf } from './mailer.js';

/** Why a batch ends before its work is done. `leaving` is this server being stopped. */
export type Halt = 'stopped' | 'ended' | 'leaving' | 'interrupted' | { error: unknown };

export interface Addressee {
  address: string;
  address_key: string;
  /** Undefined for one who has no result yet. */
  firstTriedAt?: Date | null;
  letter(): Letter;
}

export interface Terms {
  roundKey: string;
  /** How long a recipient whom the server puts off is tried. */
  retryMs: number;
  leaving: AbortSignal;
  onResult(address: string, status: RecipientStatus, detail: string | null): void;
}

/** Enough for a restart of the mail server. A longer outage is for the task's retries. */
const OUTAGE_PAUSES_MS = [SECOND, 2 * SECOND, 4 * SECOND];
/** With this many in a row, it is the server and not the messages. */
const MAX_DROPS = 20;
/** How long the messages in flight may take once the run is cancelled or timed out, or the server is stopping. */
const IN_FLIGHT_GRACE_MS = 5 * SECOND;
const KEEP_ALIVE_MS = SECOND;

/**
 * Sends to one addressee after another on each connection. A connection takes its next only when the last one's result
 * is durable, so a crash repeats at most one message for each.
 */
export class Dispatcher {
  halt: Halt | undefined;
  private readonly halting = new AbortController();
  private readonly cutOff = new AbortController();
  private readonly closing = new AbortController();
  private readonly keptAlive: Promise<void>;
  private drops = 0;
  private inFlight = 0;

  constructor(
    private readonly mailer: Mailer,
    private readonly recorder: BatchRecorder,
    private readonly step: StepContext,
    private readonly terms: Terms,
    private readonly clock: Clock,
  ) {
    setMaxListeners(0, this.halting.signal, this.cutOff.signal);
    const windDown = (halt: Halt) => (): void => {
      this.stop(halt);
      void sleep(clock, IN_FLIGHT_GRACE_MS, this.closing.signal).then(() => this.cutOff.abort());
    };
    this.when(step.signal, windDown('interrupted'));
    this.when(terms.leaving, windDown('leaving'));
    this.when(step.lost, () => this.cutOff.abort());
    this.keptAlive = this.keepAlive().catch((error: unknown) => this.stop({ error }));
  }

  /** Aborts when the batch must end. */
  get halted(): AbortSignal {
    return this.halting.signal;
  }

  stop(halt: Halt): void {
    this.halt ??= halt;
    this.halting.abort();
  }

  /** Resolves when all have a result, or after a halt when those in flight have. */
  async sendAll(addressees: AsyncIterator<Addressee>): Promise<void> {
    const lane = async (): Promise<void> => {
      while (!this.halt) {
        const next = await addressees.next();
        if (next.done) return;
        await this.sendTo(next.value);
      }
    };
    const lanes = Array.from({ length: this.mailer.policy.connections }, lane);
    await Promise.all(lanes.map((done) => done.catch((error: unknown) => this.stop({ error }))));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.keptAlive;
  }

  private when(signal: AbortSignal, act: () => void): void {
    if (signal.aborted) act();
    else signal.addEventListener('abort', act, { signal: this.closing.signal });
  }

  private async keepAlive(): Promise<void> {
    while (await sleep(this.clock, KEEP_ALIVE_MS, this.closing.signal)) {
      await this.recorder.keepAlive();
      if (this.recorder.isStopped) this.stop('stopped');
    }
  }

  private async sendTo(addressee: Addressee): Promise<void> {
    const verdict = await this.verdictFor(addressee);
    if (!verdict) return;
    const { address, address_key, firstTriedAt } = addressee;
    const now = this.clock.now();
    const first_tried_at = firstTriedAt ?? now;
    let status: RecipientStatus =
      verdict.result === 'sent' ? 'sent' : verdict.result === 'refused' ? 'failed' : 'deferred';
    let detail = verdict.result === 'sent' ? null : verdict.error;
    if (status === 'deferred' && +now - +first_tried_at >= this.terms.retryMs)
      [status, detail] = ['failed', `Given up after ${formatDuration(this.terms.retryMs)}: ${detail}`];
    await this.recorder.record(
      { round_key: this.terms.roundKey, address_key, address, status, detail, first_tried_at, recorded_at: now },
      firstTriedAt === undefined,
      this.inFlight,
    );
    this.terms.onResult(address, status, detail);
  }

  /** Undefined if the batch halts first, which leaves the addressee to the next. */
  private async verdictFor(addressee: Addressee): Promise<Verdict | undefined> {
    let letter: Letter;
    try {
      letter = addressee.letter();
    } catch (error) {
      return { result: 'refused', error: messageOf(error) };
    }
    // The same at every try, so that a mail program can tell a repeat.
    letter.messageId = messageIdOf(textKey(`${this.terms.roundKey} ${addressee.address_key}`), letter.from);
    for (let tries = 0; await this.maySend(); tries += 1) {
      this.inFlight += 1;
      const verdict = await this.mailer.send(letter, this.cutOff.signal).finally(() => (this.inFlight -= 1));
      this.drops = verdict.result === 'dropped' ? this.drops + 1 : 0;
      if (verdict.result === 'sent' || verdict.result === 'refused' || verdict.result === 'deferred') return verdict;
      if (verdict.result === 'dropped' && this.drops < MAX_DROPS) return verdict;
      const pause = verdict.result === 'down' ? OUTAGE_PAUSES_MS[tries] : undefined;
      if (pause === undefined) this.stop({ error: new MailServerFault(verdict.error) });
      else await sleep(this.clock, pause, this.halted);
    }
    return undefined;
  }

  private async maySend(): Promise<boolean> {
    const wait = this.halt ? 0 : this.mailer.takeTurn();
    if (wait > 0) await sleep(this.clock, wait, this.halted);
    const { isStopped, endsAt } = this.recorder;
    if (isStopped) this.stop('stopped');
    if (endsAt && this.clock.now() >= endsAt) this.stop('ended');
    return !this.halt;
  }
}

export class MailServerFault extends Error {}
