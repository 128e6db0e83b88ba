import { streamLabel } from '../../names.js';
import { listFailedJobs } from '../../plans/plan-board.js';
import type { LateItem, StalledInstance, WaitingShadow } from '../../schema-types.js';
import { type Html, html } from '../html.js';
import type { ConsolePage } from '../page.js';
import { card } from '../parts/blocks.js';
import { failedJobsTable, jobLabel, lateTable, shadowsTable } from '../parts/dependency-tables.js';
import { fromRoute, listing, readListing } from '../parts/listing.js';
import { stalledTable } from '../parts/stalled-table.js';
import type { RouteName, Visit } from '../visit.js';

export const waitingPage: ConsolePage = {
  path: '/waiting',
  area: 'Waiting',
  async show(visit) {
    const shadows = await readListing<WaitingShadow>(visit, {
      read: fromRoute(visit, 'GET /v1/waiting-shadows'),
      words: ({ job, run, shadow }) => [
        job && jobLabel({ ...job, job: job.name }),
        run?.task,
        shadow.remote,
        jobLabel(shadow),
        shadow.detail,
        shadow.shadowJobId,
      ],
    });
    const none =
      'No shadow job is waiting. One starts to wait when its instance is due and all that it follows has succeeded.';
    return {
      title: 'Waiting shadow jobs',
      lead: 'Each stands for a job on another engine.',
      tools: tabs(visit),
      body: card(
        'Longest wait first',
        listing(visit, shadows, { search: 'Search jobs, remotes and reasons', none }, (items) =>
          shadowsTable(visit, items),
        ),
      ),
    };
  },
};

export const failedJobsPage: ConsolePage = {
  path: '/failed-jobs',
  area: 'Waiting',
  async show(visit) {
    visit.require('GET /v1/instances');
    const jobs = await readListing(visit, {
      read: (page) => listFailedJobs(visit.db, visit.principal.scope, new Date(0), page),
      words: (job) => [jobLabel(job), job.detail],
    });
    return {
      title: 'Failed jobs',
      tools: tabs(visit),
      lead: 'All that follows one of these waits until it is rerun or overruled.',
      body: card(
        'Latest first',
        listing(visit, jobs, { search: 'Search jobs and reasons', none: 'No job of the plan has failed.' }, (items) =>
          failedJobsTable(visit, items),
        ),
      ),
    };
  },
};

export const heldPage = stallPage(
  '/held',
  'GET /v1/held-instances',
  'Held instances',
  'What they follow in another stream has no match, and will get none by itself.',
);

export const stalledPage = stallPage(
  '/stalled',
  'GET /v1/stalled-instances',
  'Stalled instances',
  'They fell due in the last 24 hours and have a waiting job, but none that is running, has failed or waits on a remote.',
);

export const latePages = [
  latePage('/late', 'GET /v1/late-jobs', 'Late jobs', 'They have not succeeded by their deadlines.'),
  latePage(
    '/overdue-shadows',
    'GET /v1/overdue-shadows',
    'Overdue shadow jobs',
    'They have no deadline, and still wait an hour after both their start and the remote instance’s time.',
  ),
  latePage(
    '/overdue-binds',
    'GET /v1/overdue-binds',
    'Overdue binds',
    'Their jobs have no deadline, and they are still open an hour after both their own time and their instance’s.',
  ),
];

function latePage(path: string, route: RouteName, title: string, lead: string): ConsolePage {
  return {
    path,
    area: 'Waiting',
    async show(visit) {
      const found = await readListing<LateItem>(visit, {
        read: fromRoute(visit, route),
        words: (item) => [jobLabel(item), item.detail],
      });
      const words = { search: 'Search jobs and reasons', none: `There are no ${title.toLowerCase()}.` };
      return {
        title,
        lead,
        tools: tabs(visit),
        body: card(
          'Latest first',
          listing(visit, found, words, (items) => lateTable(visit, items)),
        ),
      };
    },
  };
}

function stallPage(path: string, route: RouteName, title: string, lead: string): ConsolePage {
  return {
    path,
    area: 'Waiting',
    async show(visit) {
      const found = await readListing<StalledInstance>(visit, {
        read: fromRoute(visit, route),
        words: (instance) => [streamLabel(instance)],
      });
      const rows = await stalledTable(visit, found.items);
      const list = listing(
        visit,
        found,
        { search: 'Search streams', none: `There are no ${title.toLowerCase()}.` },
        () => rows,
      );
      return { title, lead, tools: tabs(visit), body: card('Longest wait first', list) };
    },
  };
}

function tabs({ path }: Visit): Html {
  const pages = Object.entries({
    '/waiting': 'Shadow jobs',
    '/held': 'Held',
    '/stalled': 'Stalled',
    '/failed-jobs': 'Failed jobs',
    '/late': 'Late',
    '/overdue-shadows': 'Overdue shadows',
    '/overdue-binds': 'Overdue binds',
  });
  return html`<div class="segments">
    ${pages.map(([to, label]) => html`<a href="${to}" aria-current="${String(to === path)}">${label}</a>`)}
  </div>`;
}
