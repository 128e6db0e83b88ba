import ICAL from 'ical.js';

/** More than the days between two leap days that fall on the same weekday. */
const MAX_MISSES = 20_000;
const DATED = ['dtstart', 'dtend', 'rdate', 'exdate', 'recurrence-id'];

/** The library would move 31 February on into March, so this looks at the text. */
export function checkDates({ component }: ICAL.Event): void {
  for (const property of DATED.flatMap((name) => component.getAllProperties(name))) {
    for (const value of (property.toJSON() as unknown[]).slice(3).flat()) {
      const [date, year, month, day] = /^(\d{4})-(\d\d)-(\d\d)/.exec(String(value)) ?? [];
      if (date && !isDay(Number(year), Number(month), Number(day)))
        throw new Error(`Its ${property.name.toUpperCase()}, ${date}, is not a date.`);
    }
  }
}

function isDay(year: number, month: number, day: number): boolean {
  return month >= 1 && month <= 12 && day >= 1 && day <= ICAL.Time.daysInMonth(month, year);
}

/** When an event starts. Its rules may have no end, so each is followed only until `isTooLate`. */
export function* startsOf(
  { component, startDate }: ICAL.Event,
  isTooLate: (time: ICAL.Time) => boolean,
): Generator<ICAL.Time> {
  const valuesOf = <T>(name: string): T[] =>
    component.getAllProperties(name).flatMap((property) => property.getValues() as T[]);
  const [rules, excluded] = [valuesOf<ICAL.Recur>('rrule'), valuesOf<ICAL.Time>('exdate')];
  const isKept = (time: ICAL.Time): boolean =>
    !excluded.some((other) =>
      other.isDate ? time.toString().startsWith(other.toString()) : other.compare(time) === 0,
    );

  const listed = valuesOf<ICAL.Time | ICAL.Period>('rdate').map((value) =>
    value instanceof ICAL.Period ? value.start : value,
  );
  yield* [...(rules.length > 0 ? [] : [startDate]), ...listed].filter(isKept);
  for (const rule of rules) {
    for (const time of repeatsOf(rule, startDate)) {
      if (isTooLate(time)) break;
      if (isKept(time)) yield time;
    }
  }
}

function* repeatsOf(rule: ICAL.Recur, start: ICAL.Time): Generator<ICAL.Time> {
  // Counted here, because a date that does not exist does not count.
  const uncounted = Object.assign(rule.clone(), { count: null });
  const times = new ICAL.RecurIterator({ rule: uncounted, dtstart: start });
  const fits = times.check_contracting_rules.bind(times);
  let misses = 0;
  // The library asks this of every candidate, and would search for ever for one that cannot come.
  times.check_contracting_rules = (): boolean => {
    if (rule.until && times.last.compare(rule.until) > 0) return true;
    if ((misses += 1) > MAX_MISSES) throw new Error(`No further date fits its rule, ${rule.toString()}.`);
    return fits();
  };
  for (let left = rule.count ?? Infinity; left > 0;) {
    const time = times.next() as ICAL.Time | null;
    if (!time) return;
    if (time.compare(start) !== 0 && hasRolledOver(time, rule, start)) continue;
    [left, misses] = [left - 1, 0];
    yield time.clone();
  }
}

/** RFC 5545 skips a date that does not exist, such as 29 February of a common year. The library gives 1 March. */
function hasRolledOver({ year, month, day }: ICAL.Time, { freq, parts }: ICAL.Recur, start: ICAL.Time): boolean {
  if (freq !== 'YEARLY' && freq !== 'MONTHLY') return false;
  if (parts.BYMONTH && !parts.BYMONTH.includes(month)) return true;
  const days = parts.BYMONTHDAY ?? ((parts.BYDAY ?? parts.BYYEARDAY ?? parts.BYWEEKNO) ? undefined : [start.day]);
  return days !== undefined && !days.includes(day) && !days.includes(day - ICAL.Time.daysInMonth(month, year) - 1);
}
