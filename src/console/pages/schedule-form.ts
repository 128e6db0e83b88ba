import type { Preview, ScheduleView } from '../../schema-types.js';
import { pick, shapeOf } from '../forms/field-kinds.js';
import { fieldsFrom, toValues } from '../forms/form-values.js';
import { Form } from '../forms/form.js';
import { schemaFields } from '../forms/schema-fields.js';
import { type Content, html } from '../html.js';
import { type Values, path } from '../links.js';
import type { Action, ConsolePage } from '../page.js';
import { link } from '../parts/blocks.js';
import { requireUnused } from '../parts/credentials.js';
import { nextTimes } from '../parts/next-times.js';
import { someNames } from '../parts/task-reads.js';
import type { Visit } from '../visit.js';

const SCHEDULE = shapeOf('schedule-definition');
const BASIC = pick(SCHEDULE, ['timeZone', 'enabled', 'recurrence', 'tasks']);
const ADVANCED = pick(
  SCHEDULE,
  Object.keys(SCHEDULE.properties!).filter((name) => !(name in BASIC.properties!)),
);

const save: Action = async (visit, values) => {
  visit.require('PUT /v1/schedules/{name}');
  const { enabled, ...fields } = fieldsFrom(SCHEDULE, values);
  const body = { tasks: [], ...fields, ...(!enabled && { enabled: false }) };
  if (values.preview !== undefined) {
    const { next } = await visit.call<Preview>('POST /v1/schedule-previews', { body });
    return { shown: nextTimes(visit.times, next, values.timeZone!.trim()), keepsForm: true };
  }
  const name = visit.params.name ?? values.name;
  if (visit.params.name === undefined) await requireUnused(visit, 'GET /v1/schedules/{name}', name);
  await visit.call('PUT /v1/schedules/{name}', { params: { name }, body });
  return { done: 'The schedule is saved.', goTo: path`/schedules/${name!}` };
};

export const newSchedulePage: ConsolePage = {
  path: '/new-schedule',
  area: 'Schedules',
  actions: { save },
  async show(visit) {
    const initial = {
      timeZone: visit.times.zone,
      enabled: 'on',
      'recurrence.type': 'daily',
      'tasks.0.task': visit.query.task,
    };
    return {
      title: 'New schedule',
      trail: [['Schedules', '/schedules']],
      body: await scheduleForm(visit, initial, '/schedules'),
      isStill: true,
    };
  },
};

export const editSchedulePage: ConsolePage = {
  path: '/schedules/:name/edit',
  area: 'Schedules',
  actions: { save },
  async show(visit) {
    const schedule = await visit.call<ScheduleView>('GET /v1/schedules/{name}');
    const back = path`/schedules/${schedule.name}`;
    const body = await scheduleForm(visit, toValues(SCHEDULE, { enabled: true, ...schedule }), back);
    return {
      title: `Edit ${schedule.name}`,
      trail: [
        ['Schedules', '/schedules'],
        [schedule.name, back],
      ],
      body,
      isStill: true,
    };
  },
};

async function scheduleForm(visit: Visit, initial: Values, back: string): Promise<Content> {
  visit.require('PUT /v1/schedules/{name}');
  const form = new Form(visit, 'save', initial);
  const wording = {
    task: { suggestions: await someNames(visit, 'GET /v1/tasks') },
    timeZone: { suggestions: Intl.supportedValuesOf('timeZone') },
    runCycles: { placeholder: '- cron: 0 6 * * 1-5' },
  };
  return form.render(
    html`<div class="fields">
        ${visit.params.name === undefined && form.field('name', 'Name', { isRequired: true })}
        ${schemaFields(form, BASIC, '', wording)}
      </div>
      <details ${form.isFaultWithin(Object.keys(ADVANCED.properties!)) && 'open'}>
        <summary>Advanced settings</summary>
        <div class="fields">${schemaFields(form, ADVANCED)}</div>
      </details>
      <div class="tools">
        <button class="primary">Save</button
        ><button name="preview">Show next times</button>${link(back, 'Cancel', 'button')}
      </div>`,
    'card padded editor',
  );
}
