import { randomUUID } from 'node:crypto';
import type { RaiseAlert } from '../alerts/raise-alert.js';
import type { Log } from '../runtime/log.js';
import { Loop } from '../runtime/loop.js';
import type { Database, Transaction } from '../storage/database.js';
import type { Clock } from '../time/clock.js';
import { SECOND, later } from '../time/durations.js';
import { type Courier, type CourierKind, parseDestination } from './courier.js';
import { Lane } from './lane.js';
import * as store from './outbox-store.js';
import { PATIENCE_MS } from './retry-policy.js';

export interface NewMessage {
  destination: string;
  /** Messages of one queue go one at a time, in order. Whoever writes to a queue must hold a lock that covers it. */
  queue: string;
  /** The queue is known to be new, which saves a query. */
  isFirst?: boolean;
  target: string;
  body: string | null;
}

/** Finds work that no change in this process announced: what was left at the last stop, or by another node. */
const SURVEY_MS = 5 * SECOND;

/**
 * Messages that are written with the change that causes them, and sent at least once.
 *
 *   queued ──> pending ──> delivered
 *               │  ↑ └───> dropped (refused or given up, and its courier knows)
 *               ↓  │ replay
 *              parked
 *
 * Only the oldest unfinished message of a queue is pending or parked. The rest are queued behind it.
 */
export class Outbox {
  private readonly couriers = new Map<CourierKind, Courier>();
  private readonly lanes = new Map<string, Lane>();
  private readonly survey: Loop;
  private running = false;

  constructor(
    private readonly database: Database,
    private readonly raiseAlert: RaiseAlert,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {
    this.survey = new Loop('outbox', () => this.wakeDueLanes(), SURVEY_MS, clock, log);
  }

  carry(kind: CourierKind, courier: Courier): void {
    this.couriers.set(kind, courier);
  }

  courierFor(destination: string): Courier {
    return this.couriers.get(parseDestination(destination).kind)!;
  }

  async add(tx: Transaction, { destination, queue, isFirst, target, body }: NewMessage): Promise<void> {
    const now = this.clock.now();
    const behind = !isFirst && (await store.joinQueue(tx.db, queue));
    await store.insertMessage(tx.db, {
      webhook_id: `msg_${randomUUID()}`,
      destination,
      queue,
      target,
      body,
      state: behind ? 'queued' : 'pending',
      followers: 0,
      attempts: 0,
      failures: 0,
      claim: null,
      last_error: null,
      created_at: now,
      due_at: behind ? null : now,
      expires_at: later(now, PATIENCE_MS),
      finished_at: null,
    });
    if (!behind) tx.afterCommit(() => this.wake(destination));
  }

  async removeQueue(tx: Transaction, queue: string): Promise<void> {
    await store.deleteQueue(tx.db, queue);
  }

  wake(destination: string): void {
    if (!this.running) return;
    const lane = this.lanes.get(destination);
    if (lane) lane.wake();
    else
      this.lanes.set(
        destination,
        new Lane(destination, this.courierFor(destination), this.database, this.raiseAlert, this.clock, this.log),
      );
  }

  start(): void {
    this.running = true;
    this.survey.start();
  }

  async stop(): Promise<void> {
    this.running = false;
    await Promise.all([this.survey.stop(), ...[...this.lanes.values()].map((lane) => lane.stop())]);
  }

  private async wakeDueLanes(): Promise<undefined> {
    for (let after = ''; ;) {
      const [next] = await store.nextDestination(this.database.db, { after });
      if (!next) return;
      if (!this.lanes.has(next.destination) || next.due_at! <= this.clock.now()) this.wake(next.destination);
      after = next.destination;
    }
  }
}
