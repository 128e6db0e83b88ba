import type { BoardMessage } from '../../outbox/outbox-desk.js';
import type { Message, MessageDetail, ReplayResult } from '../../schema-types.js';
import { Form } from '../forms/form.js';
import type { Content, Html } from '../html.js';
import { path } from '../links.js';
import type { Action } from '../page.js';
import type { Visit } from '../visit.js';
import { counted, link, small, table } from './blocks.js';
import { badge, statusBadge } from './status.js';

export const REPLAY_ACTIONS: Record<string, Action> = {
  async replay(visit, { _target: id }) {
    await visit.call('POST /v1/outbox/{id}/replay', { params: { id } });
    return { done: `Message ${id} is being sent again.` };
  },
  async replayAll(visit) {
    const { replayed } = await visit.call<ReplayResult>('POST /v1/outbox/replay');
    return { done: `${counted(replayed, 'parked message is', 'parked messages are')} being sent again.` };
  },
};

export function replayButton(visit: Visit, { id, state }: Message): Content {
  return (
    state === 'parked' &&
    visit.may('POST /v1/outbox/{id}/replay') &&
    new Form(visit, 'replay', {}, String(id)).button('Replay')
  );
}

export function replayAllButton(visit: Visit): Content {
  return visit.may('POST /v1/outbox/replay') && new Form(visit, 'replayAll').button('Replay all parked');
}

export function messagesTable(visit: Visit, messages: BoardMessage[]): Html {
  const { times } = visit;
  return table(messages, {
    Message: ({ id, to, bindId }) => [
      link(`/outbox/${id}`, `${id} to ${to}`, 'name'),
      small(bindId && link(path`/binds/${bindId}`, 'Its bind')),
    ],
    Status: ({ state }) => statusBadge(state),
    Why: ({ lastError, attempts, dueAt, state }) => [
      state === 'queued' ? 'It waits behind an earlier message.' : lastError,
      small([
        counted(attempts, 'attempt'),
        dueAt && dueAt > times.now.toISOString() && `, the next ${times.relative(dueAt)}`,
      ]),
    ],
    When: ({ createdAt }) => times.both(createdAt),
    Actions: (message) => replayButton(visit, message),
  });
}

export function attemptsTable({ times }: Visit, attempts: MessageDetail['history']): Html {
  return table(attempts, {
    Attempt: ({ number }) => number,
    Status: ({ error }) => (error === null ? badge('good', 'Delivered') : badge('bad', 'Failed')),
    Answer: ({ error, httpStatus }) => error ?? (httpStatus === null ? 'Accepted' : `HTTP ${httpStatus}`),
    When: ({ at }) => times.at(at),
  });
}
