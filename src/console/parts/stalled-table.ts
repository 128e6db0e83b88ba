import { streamLabel } from '../../names.js';
import type { Instance, StalledInstance } from '../../schema-types.js';
import { type Content, type Html, html } from '../html.js';
import type { Visit } from '../visit.js';
import { link, small, table } from './blocks.js';
import { JobReasons } from './job-reasons.js';

export async function stalledTable(visit: Visit, stalled: StalledInstance[]): Promise<Html> {
  const { times } = visit;
  const causes = new Map<number, Content>();
  for (const { id } of stalled) {
    const reasons = new JobReasons(
      visit,
      await visit.call<Instance>('GET /v1/instances/{id}', { params: { id: String(id) } }),
      new Map(),
    );
    const [job] = reasons.causes();
    causes.set(id, job && html`<strong>${job.name}:</strong> ${reasons.inWords(job)}`);
  }
  return table(stalled, {
    Instance: (instance) => [
      link(`/instances/${instance.id}`, streamLabel(instance), 'name'),
      small(times.at(instance.scheduledAt)),
    ],
    Why: ({ id }) => causes.get(id),
    Waited: ({ scheduledAt }) =>
      new Date(scheduledAt) > times.now ? 'Not due yet' : html`<strong>${times.since(scheduledAt)}</strong>`,
  });
}
