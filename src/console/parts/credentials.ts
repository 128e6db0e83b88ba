import type { Caller, Credentials } from '../../schema-types.js';
import { InvalidField, Refusal } from '../../errors.js';
import { Form } from '../forms/form.js';
import { type Content, html } from '../html.js';
import { notice } from '../layout.js';
import type { Action, Outcome } from '../page.js';
import type { RouteName, Visit } from '../visit.js';
import { code } from './blocks.js';

type Kind = 'token' | 'engine';

const OVERLAPS: [seconds: string, text: string][] = [
  ['0', 'At once'],
  ['86400', 'After a day'],
  ['604800', 'After a week'],
];

export function shownOnce(kind: Kind, { name, url, token, secret }: Credentials): Outcome {
  const [what, text] =
    kind === 'token'
      ? [html`The token of <strong>${name}</strong>.`, token]
      : [
          html`The pairing for <strong>${name}</strong>. On that engine, paste it under Add remote.`,
          JSON.stringify({ url, token, secret }, null, 2),
        ];
  return {
    shown: notice(
      'warn',
      html`<p>${what} Copy it now: it is not shown again.</p>
        ${code(text)}`,
    ),
  };
}

/** The API's PUT replaces, which a form for something new must not do by accident. */
export async function requireUnused(visit: Visit, route: RouteName, name: string | undefined): Promise<void> {
  try {
    await visit.call(route, { params: { name } });
  } catch (error) {
    if (error instanceof Refusal && error.kind === 'not-found') return;
    throw error;
  }
  throw new InvalidField(['name'], 'This name is taken. Choose another.');
}

export function callerActions(kind: Kind): Record<string, Action> {
  return {
    rotate: async (visit, { _target: name, overlap }) =>
      shownOnce(
        kind,
        await visit.call(`POST /v1/${kind}s/{name}/rotate`, {
          params: { name },
          body: { overlapSeconds: Number(overlap ?? 0) },
        }),
      ),
    async revoke(visit, { _target: name }) {
      await visit.call(`DELETE /v1/${kind}s/{name}`, { params: { name } });
      return { done: `The ${kind} ${name} is deleted.` };
    },
  };
}

export function callerButtons(visit: Visit, kind: Kind, { name }: Caller): Content {
  const isOwn = kind === 'token' && name === visit.principal.caller.name;
  const own = isOwn && html`<p><strong>You are signed in with this token, so your session ends with it.</strong></p>`;
  const rotation = new Form(visit, 'rotate', { overlap: '0' }, name);
  return [
    rotation.dialog({ button: 'Rotate', title: `Rotate the ${kind} ${name}` }, [
      rotation.field('overlap', 'The old credentials stop working', {
        options: OVERLAPS,
        hint: kind === 'engine' ? 'From then on, shadow jobs that ask or read with them fail.' : undefined,
      }),
      own,
    ]),
    new Form(visit, 'revoke', {}, name).dialog(
      { button: 'Delete', title: `Delete the ${kind} ${name}`, kind: 'danger' },
      [
        html`<p>It stops working at once.${kind === 'engine' && ' Its binds and their notifications are deleted.'}</p>`,
        own,
      ],
    ),
  ];
}
