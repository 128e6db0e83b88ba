import ICAL from 'ical.js';
import { messageOf } from '../../errors.js';
import { type Day, MINUTES_IN_DAY, dayRange, formatDay, isDate, parseDay } from '../../time/days.js';
import { dateAt, resolveWallTime } from '../../time/wall-time.js';
import { checkDates, startsOf } from './event-starts.js';
import type { Holidays } from './holiday.js';

const MAX_DATES = 10_000;

/** The days that whole-day events cover, with repeats up to `until`. */
export function readIcalendar(text: string, until: Day, timeZone: string | undefined): Holidays {
  const holidays: Holidays = { dates: new Map(), notes: [] };
  const events = eventsIn(text);
  const replaced = new Set(
    events
      .filter((event) => event.isRecurrenceException())
      .map(({ uid, recurrenceId }) => `${uid} ${recurrenceId.toString()}`),
  );
  let isCutShort = false;
  const isTooLate = (start: ICAL.Time): boolean => {
    const isLate = dayOf(start, timeZone) > until;
    isCutShort ||= isLate;
    return isLate;
  };
  for (const event of events) {
    const title = event.summary ?? '';
    try {
      if (String(event.component.getFirstPropertyValue('status')).toUpperCase() === 'CANCELLED') continue;
      if (!event.component.hasProperty('dtstart')) throw new Error('It has no DTSTART.');
      checkDates(event);
      const length = lengthInDays(event, timeZone);
      if (length === undefined) {
        holidays.notes.push(`"${title}" at ${event.startDate.toString()} is left out, as it does not take whole days.`);
        continue;
      }
      let count = 0;
      for (const start of startsOf(event, isTooLate)) {
        const day = dayOf(start, timeZone);
        if (holidays.dates.size + length > MAX_DATES || (count += 1) > MAX_DATES)
          throw new Error(`It makes more than ${MAX_DATES} dates.`);
        if (!event.isRecurrenceException() && replaced.has(`${event.uid} ${start.toString()}`)) continue;
        for (const date of dayRange(day, day + length - 1).map(formatDay))
          if (isDate(date)) holidays.dates.set(date, title);
      }
    } catch (error) {
      throw new Error(`The event "${title}": ${messageOf(error)}`, { cause: error });
    }
  }
  if (isCutShort) holidays.notes.push(`Events that repeat are listed up to ${formatDay(until)}. See --until.`);
  return holidays;
}

function eventsIn(text: string): ICAL.Event[] {
  try {
    // Some programs write a date without saying that it is one.
    const parsed = ICAL.parse(
      text
        .trim()
        .replace(/^(DTSTART|DTEND|EXDATE|RDATE|RECURRENCE-ID):(\d{8}(?:,\d{8})*)(?=\s*$)/gim, '$1;VALUE=DATE:$2'),
    ) as unknown[];
    return (typeof parsed[0] === 'string' ? [parsed] : (parsed as unknown[][]))
      .flatMap((calendar) => new ICAL.Component(calendar).getAllSubcomponents('vevent'))
      .map((component) => new ICAL.Event(component, { exceptions: [] }));
  } catch (error) {
    throw new Error(`This is not valid iCalendar: ${messageOf(error).slice(0, 200)}`, { cause: error });
  }
}

function dayOf(time: ICAL.Time, timeZone: string | undefined): Day {
  return isUtc(time) ? dateAt(timeZone ?? 'UTC', +time.toJSDate()) : parseDay(time.toString().slice(0, 10));
}

function isUtc(time: ICAL.Time): boolean {
  return !time.isDate && time.toString().endsWith('Z');
}

/** Undefined unless it runs from midnight to midnight, or to a minute before. */
function lengthInDays({ startDate, endDate }: ICAL.Event, timeZone: string | undefined): number | undefined {
  const minuteOf = (time: ICAL.Time): number =>
    isUtc(time)
      ? (+time.toJSDate() - resolveWallTime(timeZone ?? 'UTC', dayOf(time, timeZone), 0)) / 60_000
      : time.hour * 60 + time.minute;
  const days = dayOf(endDate, timeZone) - dayOf(startDate, timeZone) + Number(minuteOf(endDate) >= MINUTES_IN_DAY - 1);
  if (minuteOf(startDate) === 0 && (minuteOf(endDate) === 0 || minuteOf(endDate) >= MINUTES_IN_DAY - 1))
    return Math.max(1, days);
  if (isUtc(startDate) && timeZone === undefined && endDate.subtractDate(startDate).toSeconds() >= 23 * 3600)
    throw new Error('Its times are in UTC, so its date depends on the zone. Give --time-zone.');
  return undefined;
}
