import { Refusal, messageOf } from '../../errors.js';
import { validate } from '../../protocol/schemas.js';
import type { Calendar } from '../../schema-types.js';
import type { Day } from '../../time/days.js';
import type { CsvDateOrder } from '../csv-dates.js';
import { asComment, sectionAsYaml } from '../definitions-yaml.js';
import { readSourceBytes, readSourceFile } from '../source-file.js';
import { readCsvHolidays } from './read-csv-holidays.js';
import { readIcalendar } from './read-icalendar.js';

export interface CalendarSettings {
  name: string;
  until: Day;
  dateOrder?: CsvDateOrder;
  timeZone?: string;
  encoding?: string;
}

const MAX_MIB = 16;

export async function importCalendar(
  path: string,
  settings: CalendarSettings,
): Promise<{ calendar: Calendar; yaml: string; notes: string[] }> {
  const isIcalendar = /^\W*BEGIN:VCALENDAR/i.test((await readSourceBytes(path, MAX_MIB)).toString('utf8', 0, 100));
  const text = isIcalendar ? (await readSourceFile(path)).text : '';
  try {
    const { dates, notes } = isIcalendar
      ? readIcalendar(text, settings.until, settings.timeZone)
      : await readCsvHolidays(path, settings.dateOrder, settings.encoding);
    // An empty one would replace a calendar of the same name, and make every holiday a workday.
    if (dates.size === 0) throw new Error(['It has no dates.', ...notes.slice(0, 1)].join(' '));
    const calendar = validate('calendar', { name: settings.name, dates: [...dates.keys()].sort() });
    // With their names, as public calendars also list days that are not free.
    const lines = calendar.dates.map(
      (date) => `      - ${date}${dates.get(date) ? ` ${asComment(dates.get(date)!)}` : ''}\n`,
    );
    return {
      calendar,
      notes,
      yaml: `${sectionAsYaml('calendars', [{ name: calendar.name }])}    dates:\n${lines.join('')}`,
    };
  } catch (error) {
    throw new Refusal('invalid', `${path}: ${messageOf(error)}`);
  }
}
