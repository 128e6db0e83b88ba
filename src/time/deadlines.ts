import { parseMinutes } from './days.js';
import { later, parseDuration } from './durations.js';
import { dateAt, resolveWallTime } from './wall-time.js';

/** A deadline is a duration from the start, or the first time after it that the zone's clocks show a time of day. */
export function deadlineAfter(start: Date, deadline: string, zone: string): Date {
  const ms = parseDuration(deadline);
  if (ms !== undefined) return later(start, ms);
  const onDay = (daysLater: number): number =>
    resolveWallTime(zone, dateAt(zone, +start) + daysLater, parseMinutes(deadline));
  return new Date(onDay(0) > +start ? onDay(0) : onDay(1));
}
