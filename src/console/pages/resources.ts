import type { Resource } from '../../schema-types.js';
import { shapeOf } from '../forms/field-kinds.js';
import { fieldsFrom } from '../forms/form-values.js';
import { Form } from '../forms/form.js';
import { schemaFields } from '../forms/schema-fields.js';
import { type Content, html } from '../html.js';
import type { Action, ConsolePage } from '../page.js';
import { card, table } from '../parts/blocks.js';
import { fromRoute, listing, readListing } from '../parts/listing.js';
import type { Visit } from '../visit.js';

type Kind = 'connection' | 'secret';

const WORDING = {
  connectionString: { type: 'password' },
  // A one-line field would drop the line breaks of a pasted key.
  value: { rows: 3, hint: 'It is saved exactly as typed, line breaks included.' },
  sqlitePath: { label: 'SQLite path' },
} as const;

function actionsFor(kind: Kind): Record<string, Action> {
  return {
    async [`save-${kind}`](visit, values) {
      await visit.call(`PUT /v1/${kind}s/{name}`, {
        params: { name: values.name },
        body: fieldsFrom(shapeOf(`${kind}-request`), values),
      });
      return { done: `The ${kind} ${values.name} is saved.` };
    },
    async [`delete-${kind}`](visit, { _target: name }) {
      await visit.call(`DELETE /v1/${kind}s/{name}`, { params: { name } });
      return { done: `The ${kind} ${name} is deleted.` };
    },
  };
}

export const resourcesPage: ConsolePage = {
  path: '/resources',
  area: 'Tasks',
  actions: { ...actionsFor('connection'), ...actionsFor('secret') },
  show: async (visit) => ({
    title: 'Connections and secrets',
    trail: [['Tasks', '/tasks']],
    lead: 'They are stored encrypted, and nothing shows them again.',
    body: [
      await resourceCard(
        visit,
        'connection',
        'Connections',
        'There are none yet. A task needs one to reach a database.',
      ),
      await resourceCard(visit, 'secret', 'Secrets', 'There are none yet. A task uses one as {secret: name}.'),
    ],
  }),
};

async function resourceCard(visit: Visit, kind: Kind, title: string, none: string): Promise<Content> {
  const found = await readListing<Resource>(visit, {
    read: fromRoute(visit, `GET /v1/${kind}s`),
    words: ({ name, type }) => [name, type],
    prefix: `${kind}-`,
  });
  const rows = table(found.items, {
    Name: ({ name }) => html`<strong>${name}</strong>`,
    Type: ({ type }) => type,
    Saved: ({ updatedAt }) => visit.times.at(updatedAt),
    Actions: ({ name }) =>
      new Form(visit, `delete-${kind}`, {}, name).dialog(
        { button: 'Delete', title: `Delete the ${kind} ${name}`, kind: 'danger' },
        html`<p>Tasks that use it will fail.</p>`,
      ),
  });
  const form = new Form(visit, `save-${kind}`);
  const dialog = form.dialog({ button: `Save ${kind}`, title: `Save a ${kind}` }, [
    form.field('name', 'Name', { isRequired: true, hint: 'It replaces any of this name.' }),
    schemaFields(form, shapeOf(`${kind}-request`), '', WORDING),
  ]);
  return card(
    title,
    listing(visit, found, { search: `Search ${kind}s`, none }, () => rows),
    dialog,
  );
}
