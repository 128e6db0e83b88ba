import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { RaiseAlert } from '../alerts/raise-alert.js';
import { messageOf } from '../errors.js';
import type { Log } from '../runtime/log.js';
import { Loop } from '../runtime/loop.js';
import type { Database } from '../storage/database.js';
import type { Clock } from '../time/clock.js';
import { MINUTE, SECOND, later } from '../time/durations.js';
import { laterOf } from '../time/instants.js';
import {
  type Courier,
  DELIVERY_DEADLINE_MS,
  type OutboxMessage,
  type Send,
  notSent,
  parseDestination,
} from './courier.js';
import * as store from './outbox-store.js';
import { type Attempt, isOutOfTime, recordAttempt } from './record-attempt.js';

/** After this long, a message that a dead process had claimed is sent again. */
const CLAIM_MS = 3 * DELIVERY_DEADLINE_MS;
const MAX_IN_FLIGHT = 64;
const LOCKED_RETRY_MS = 50;
const STOP_GRACE_MS = 2 * SECOND;
/** A receiver that has not answered this many tries in a row gets one round a second, until it answers. */
const SILENT_AFTER = 4 * MAX_IN_FLIGHT;

/** Sends the messages of one receiver. Each has a lane of its own, so that a slow one delays no other. */
export class Lane {
  private readonly loop: Loop;
  private readonly inFlight = new Set<Promise<void>>();
  private readonly finished: Attempt[] = [];
  private readonly stopping = new AbortController();
  private unanswered = 0;
  private restUntil: Date | undefined;

  constructor(
    private readonly destination: string,
    private readonly courier: Courier,
    private readonly database: Database,
    private readonly raiseAlert: RaiseAlert,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    setMaxListeners(MAX_IN_FLIGHT, this.stopping.signal);
    this.loop = new Loop(`outbox ${destination}`, () => this.pass(), MINUTE, clock, log);
    this.loop.start();
  }

  wake(): void {
    this.loop.wake();
  }

  async stop(): Promise<void> {
    await this.loop.stop();
    const timer = setTimeout(() => this.stopping.abort(), STOP_GRACE_MS);
    await Promise.all(this.inFlight);
    clearTimeout(timer);
    const failure = await this.recordFinished();
    if (failure) this.log.error({ err: failure }, 'some deliveries could not be recorded and will be repeated');
  }

  private async pass(): Promise<Date | undefined> {
    const resting =
      this.unanswered >= SILENT_AFTER && this.restUntil !== undefined && this.clock.now() < this.restUntil;
    const hadResults = this.finished.length > 0;
    // Started together, so that on SQLite they share a commit.
    const recording = this.recordFinished();
    const sent = await this.claimAndSend(resting ? 0 : MAX_IN_FLIGHT - this.inFlight.size).finally(() => recording);
    const failure = await recording;
    if (failure) throw failure;
    if (resting) return this.restUntil;
    // A full lane is woken by the next answer.
    if (this.inFlight.size >= MAX_IN_FLIGHT) return undefined;
    const dueAt = (await store.nextDue(this.database.db, { destination: this.destination }))[0]?.due_at ?? undefined;
    // What is due and yet could not be claimed is locked by another transaction.
    return dueAt && sent === 0 && !hadResults ? laterOf(dueAt, later(this.clock.now(), LOCKED_RETRY_MS)) : dueAt;
  }

  /** A transaction each, so that none holds one queue's row while it waits for another's. Returns a failure, if any. */
  private async recordFinished(): Promise<Error | undefined> {
    let failure: Error | undefined;
    const record = (attempt: Attempt): Promise<void> =>
      this.record(attempt).catch((error: Error) => {
        // Kept, so that a short outage of the database repeats no delivery.
        if (this.clock.now() < attempt.message.due_at!) this.finished.push(attempt);
        failure = error;
      });
    await Promise.all(this.finished.splice(0).map(record));
    return failure;
  }

  private async record(attempt: Attempt): Promise<void> {
    const { message, outcome } = attempt;
    const { kind, receiverId } = parseDestination(this.destination);
    const name = isOutOfTime(attempt) ? await this.courier.nameOf(receiverId) : undefined;
    await this.database.transaction(async (tx) => {
      if (await recordAttempt(tx.db, attempt, this.clock.now()))
        await this.raiseAlert(
          tx,
          'parked',
          `Message ${message.id} to the ${kind} "${name ?? '(deleted)'}": ${outcome.error}`,
        );
    });
  }

  private async claimAndSend(count: number): Promise<number> {
    if (count <= 0) return 0;
    const { destination } = this;
    const claimed = await this.database.transaction(({ db }) => {
      const now = this.clock.now();
      return store.claimDue(db, { destination, now, until: later(now, CLAIM_MS), claim: randomUUID(), count });
    });
    if (claimed.length === 0) return 0;
    this.restUntil = later(this.clock.now(), SECOND);
    const send = await this.courier.connect(parseDestination(destination).receiverId);
    // After a long wait for the database, the claim could run out in mid-delivery and a second node send it too.
    if (later(this.clock.now(), DELIVERY_DEADLINE_MS) > claimed[0]!.due_at!) return 0;
    for (const message of claimed) this.launch(message, send);
    return claimed.length;
  }

  private launch(message: OutboxMessage, send: Send): void {
    const flight = this.attempt(message, send)
      .then((attempt) => void this.finished.push(attempt))
      // The claim runs out, and the message is tried again.
      .catch((error: unknown) => this.log.error({ err: error, messageId: message.id }, 'could not give up a message'))
      .finally(() => {
        this.inFlight.delete(flight);
        this.loop.wake();
      });
    this.inFlight.add(flight);
  }

  private async attempt(message: OutboxMessage, send: Send): Promise<Attempt> {
    const at = this.clock.now();
    const outcome = await send(message, this.stopping.signal).catch((error: unknown) => notSent(messageOf(error)));
    const attempt = { message, outcome, at };
    this.unanswered = outcome.result === 'failed' && outcome.httpStatus === null ? this.unanswered + 1 : 0;
    const facts = { messageId: message.id, destination: this.destination, error: outcome.error };
    if (isOutOfTime(attempt)) {
      this.log.error(facts, this.courier.giveUp ? 'message given up' : 'message parked');
      if (!this.courier.giveUp) return attempt;
      await this.courier.giveUp(message, outcome.error ?? '');
      return { ...attempt, outcome: { ...outcome, result: 'refused' } };
    }
    if (outcome.result === 'failed' && message.failures === 0)
      this.log.warn(facts, 'delivery failed and will be retried');
    return attempt;
  }
}
