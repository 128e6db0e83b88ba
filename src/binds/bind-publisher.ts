import type { RaiseAlert } from '../alerts/raise-alert.js';
import { destinationOf } from '../outbox/courier.js';
import type { Outbox } from '../outbox/outbox.js';
import type { Log } from '../runtime/log.js';
import type { Waiters } from '../runtime/waiters.js';
import type { Bind } from '../schema-types.js';
import type { Transaction } from '../storage/database.js';
import type { Clock } from '../time/clock.js';
import { type BindChange, type BindRow, deleteBind, insertHistory, updateBind } from './bind-store.js';
import { bindView } from './bind-view.js';
import type { Answer } from './match-request.js';
import { type Standing, isFinal } from './next-status.js';

/** Writes each change of a bind together with its history and its notification. The bind's stream must be locked. */
export class BindPublisher {
  constructor(
    private readonly outbox: Outbox,
    private readonly watchers: Waiters<string>,
    private readonly raiseAlert: RaiseAlert,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  async move(tx: Transaction, bind: BindRow, to: Standing & Partial<Answer>): Promise<void> {
    const next = { ...bind, ...to };
    const isNews = next.status !== bind.status || next.job_status !== bind.job_status;
    const differs = (field: keyof Answer): boolean => next[field]?.valueOf() !== bind[field]?.valueOf();
    if (!isNews && !(['return_code', 'suggestion', 'window_from_at', 'window_to_at'] as const).some(differs)) return;
    const now = this.clock.now();
    const change: BindChange = {
      id: bind.id,
      status: next.status,
      reason: next.reason,
      suggestion: next.suggestion,
      window_from_at: next.window_from_at,
      window_to_at: next.window_to_at,
      instance_at: next.instance_at,
      open_instance_id: next.open_instance_id,
      job_status: next.job_status,
      return_code: next.return_code,
      sequence: bind.sequence + Number(isNews),
      updated_at: now,
      finished_at: isFinal(next) ? now : null,
    };
    await updateBind(tx.db, change);
    if (isNews) await this.publish(tx, { ...bind, ...change });
  }

  /** Announces the bind at its present sequence. */
  async publish(tx: Transaction, bind: BindRow): Promise<Bind> {
    const { id, public_id, sequence, status, job_status, updated_at, notification_uri } = bind;
    const data = bindView(bind);
    await insertHistory(tx.db, { bind_id: id, sequence, status, job_status, changed_at: updated_at });
    if (notification_uri !== null) {
      await this.outbox.add(tx, {
        destination: destinationOf('engine', bind.caller_id),
        queue: public_id,
        isFirst: sequence === 1,
        target: notification_uri,
        body: JSON.stringify({ type: 'bind.updated', timestamp: data.updatedAt, data }),
      });
    }
    const { reason, detail } = data;
    if (reason) {
      await this.raiseAlert(
        tx,
        'bind',
        `Bind ${public_id} to ${bind.workstation}/${bind.stream}/${bind.job}: ${detail}`,
      );
      tx.afterCommit(() => this.log.warn({ bindId: public_id, reason, detail }, 'bind failed'));
    }
    tx.afterCommit(this.wakerOf(public_id));
    return data;
  }

  async remove(tx: Transaction, bind: BindRow): Promise<void> {
    await this.outbox.removeQueue(tx, bind.public_id);
    await deleteBind(tx.db, bind.id);
    tx.afterCommit(this.wakerOf(bind.public_id));
  }

  /** Made apart from its caller, so that it does not keep a whole bind in memory until the commit. */
  private wakerOf(publicId: string): () => void {
    return () => this.watchers.wake(publicId);
  }
}
