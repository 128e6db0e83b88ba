import { showWallTime } from '../../time/wall-time.js';
import type { Html } from '../html.js';
import type { Times } from '../times.js';
import { card, empty, table } from './blocks.js';

export function nextTimes(times: Times, next: string[], zone: string): Html {
  const rows = table(next, {
    Time: (time) => times.at(time),
    'In its zone': zone !== times.zone && ((time) => showWallTime(zone, new Date(time))),
    When: (time) => times.relative(time),
  });
  return card('Next times', next.length > 0 ? rows : empty('It is not due again.'), null, 'next-times');
}
