import { type LateKind, listLate } from '../../lateness/late-lists.js';
import { type Stall, listStalled } from '../../plans/stalled-instances.js';
import { listWaitingShadows } from '../../shadows/shadow-board.js';
import { ANY_ROLE, type Route, route } from '../route.js';

const STALLS: [path: string, stall: Stall, summary: string][] = [
  ['/v1/held-instances', 'held', 'List the instances that follow something in another stream which has no match.'],
  [
    '/v1/stalled-instances',
    'idle',
    'List the instances of the last day that are due and waiting, with nothing running, failed, held or bound.',
  ],
];

const LATE: [path: string, kind: LateKind, summary: string][] = [
  ['/v1/late-jobs', 'late', 'List the jobs that are past their deadlines, latest first.'],
  ['/v1/overdue-binds', 'overdue-bind', 'List the overdue binds to jobs that have no deadline, latest first.'],
  ['/v1/overdue-shadows', 'overdue-shadow', 'List the overdue shadow jobs that have no deadline, latest first.'],
];

/** For monitors that ask what is waiting, as the console does. */
export const waitingRoutes: Route[] = [
  route({
    method: 'get',
    path: '/v1/waiting-shadows',
    summary: 'List the shadow jobs that wait on a remote, the longest wait first.',
    access: ANY_ROLE,
    query: 'page-query',
    answer: ['waiting-shadow'],
    handle: ({ engine, principal, query }) => listWaitingShadows(engine.database.db, principal.scope, query),
  }),
  ...LATE.map(([path, kind, summary]) =>
    route({
      method: 'get',
      path,
      summary,
      access: ANY_ROLE,
      query: 'page-query',
      answer: ['late-item'],
      handle: ({ engine, principal, query }) =>
        listLate(engine.database.db, principal.scope, kind, engine.clock.now(), query),
    }),
  ),
  ...STALLS.map(([path, stall, summary]) =>
    route({
      method: 'get',
      path,
      summary,
      access: ANY_ROLE,
      query: 'page-query',
      answer: ['stalled-instance'],
      handle: ({ engine, principal, query }) =>
        listStalled(engine.database.db, principal.scope, stall, engine.clock.now(), query),
    }),
  ),
];
