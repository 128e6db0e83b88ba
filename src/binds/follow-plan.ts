import type { PlanListener } from '../plans/plan-events.js';
import { type AwaitedJob, WHOLE_INSTANCE_KEY, findAwaited } from '../plans/whole-instance.js';
import { BindStatus } from '../protocol/bind-states.js';
import type { BrokenBind } from '../schema-types.js';
import type { Clock } from '../time/clock.js';
import type { BindPublisher } from './bind-publisher.js';
import { type BindRow, bindsWithStatus, findBoundJobs, openBindsOfJob } from './bind-store.js';
import { matchRequest, suggestJob } from './match-request.js';
import { type Standing, inCurrentPlan, removed } from './next-status.js';

/** Keeps binds in step with the plan. */
export function followPlan(publisher: BindPublisher, onWaiting: () => void, clock: Clock): PlanListener {
  return {
    async streamPlanned(tx, stream) {
      for (const status of [BindStatus.waitingCp, BindStatus.waitingLtp]) {
        for await (const bind of bindsWithStatus(tx.db, stream.id, status)) {
          const answer = await matchRequest(tx.db, stream, bind, status, clock.now());
          await publisher.move(tx, bind, answer);
          if (status !== answer.status && answer.status === BindStatus.waitingCp) tx.afterCommit(onWaiting);
        }
      }
    },

    async jobsPlanned(tx, instanceIds) {
      const broken: BrokenBind[] = [];
      for (const { instanceId, key } of await findBoundJobs(tx.db, instanceIds)) {
        const job = await findAwaited(tx.db, instanceId, key);
        for await (const bind of openBindsOfJob(tx.db, instanceId, key)) {
          const standing = inCurrentPlan(bind.instance_at!, job);
          await publisher.move(tx, bind, {
            ...standing,
            suggestion: job ? null : await suggestJob(tx.db, instanceId, bind.job),
          });
          if (!job) broken.push(brokenBind(bind, standing));
        }
      }
      return broken;
    },

    async removingInstances(tx, instanceIds) {
      const broken: BrokenBind[] = [];
      for (const { instanceId, key } of await findBoundJobs(tx.db, instanceIds)) {
        for await (const bind of openBindsOfJob(tx.db, instanceId, key)) {
          const standing = removed(bind.instance_at!, bind.status === BindStatus.boundCp);
          await publisher.move(tx, bind, standing);
          broken.push(brokenBind(bind, standing));
        }
      }
      return broken;
    },

    async jobChanged(tx, job) {
      for await (const bind of openBindsOfJob(tx.db, job.instance_id, job.name_key)) {
        await publisher.move(tx, bind, inCurrentPlan(bind.instance_at!, job));
      }
      let whole: AwaitedJob | undefined;
      for await (const bind of openBindsOfJob(tx.db, job.instance_id, WHOLE_INSTANCE_KEY)) {
        whole ??= await findAwaited(tx.db, job.instance_id, WHOLE_INSTANCE_KEY);
        await publisher.move(tx, bind, inCurrentPlan(bind.instance_at!, whole));
      }
    },
  };
}

function brokenBind(bind: BindRow, { reason }: Standing): BrokenBind {
  return {
    id: bind.public_id,
    shadowJobId: bind.shadow_job_id,
    job: bind.job,
    instanceAt: bind.instance_at!.toISOString(),
    reason: reason!,
  };
}
