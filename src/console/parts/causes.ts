import { Refusal } from '../../errors.js';
import type { Instance, Job, Remote } from '../../schema-types.js';
import { type Content, html } from '../html.js';
import type { Visit } from '../visit.js';
import { card, counted } from './blocks.js';
import { JobReasons, isHeld } from './job-reasons.js';
import { icon, toneOf } from './status.js';

const FEW = 5;

const STATUS_WORDS = {
  waiting: 'is waiting',
  running: 'is running',
  failed: 'has failed',
  cancelled: 'was cancelled',
  succeeded: 'has succeeded',
};

/** Looks up the remotes too, for links to the binds on their consoles. One that has been deleted gets none. */
export async function readReasons(visit: Visit, instance: Instance): Promise<JobReasons> {
  const remotes = new Map<string, Remote>();
  const names = visit.may('GET /v1/remotes/{name}')
    ? instance.jobs.flatMap(({ shadow }) => (shadow?.bindId ? shadow.remote : []))
    : [];
  for (const name of new Set(names)) {
    try {
      remotes.set(name, await visit.call('GET /v1/remotes/{name}', { params: { name } }));
    } catch (error) {
      if (!(error instanceof Refusal && error.kind === 'not-found')) throw error;
    }
  }
  return new JobReasons(visit, instance, remotes);
}

export function causesCard(title: string, reasons: JobReasons, heads: Job[]): Content {
  const items = heads.slice(0, FEW).map((job) => {
    const held = reasons.heldBehind(job).map(({ name }) => name);
    const more = held.length > FEW ? ` and ${held.length - FEW} more` : '';
    return html`<li>
      ${icon(isHeld(job) ? 'bad' : toneOf(job.status))}
      <div>
        <h3>${job.name} ${isHeld(job) ? 'is held' : STATUS_WORDS[job.status]}</h3>
        <div>${reasons.inWords(job)}</div>
        ${held.length > 0 && html`<p class="held">It holds back ${held.slice(0, FEW).join(', ')}${more}.</p>`}
      </div>
    </li>`;
  });
  return (
    heads.length > 0 &&
    card(
      title,
      html`<ul class="causes">
        ${items}
      </ul>`,
      heads.length > FEW && `And ${counted(heads.length - FEW, 'other job')}`,
      'causes',
    )
  );
}
