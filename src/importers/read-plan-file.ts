import { type CsvFile, type CsvRow, type Heading, headerKey, misfitOf, openCsv } from '../csv/read-csv.js';
import { Refusal, checkWithin, messageOf } from '../errors.js';
import { type StreamName, WHOLE_INSTANCE, foldName, streamKey } from '../names.js';
import { validate } from '../protocol/schemas.js';
import { isDate, parseDay, parseMinutes } from '../time/days.js';
import { MINUTE, SECOND } from '../time/durations.js';
import { resolveWallTime } from '../time/wall-time.js';
import { isTimeZone } from '../time/zones.js';
import { type CsvDateOrder, orderShownBy, readWallTime } from './csv-dates.js';

export interface PlanFileSettings {
  workstation?: string;
  timeZone?: string;
  job?: string;
  dateOrder?: CsvDateOrder;
  encoding?: string;
}

export interface PlannedStream extends StreamName {
  instances: { line: number; scheduledAt: string; jobs?: string[] }[];
}

const MAX_ROWS = 1_000_000;
const MAX_FAULTS = 20;

const COLUMNS = {
  workstation: /^workstation$/,
  stream: /^(job)?stream(name)?$/,
  when: /^(scheduled(at|time|start)?|schedtime|start(time|at)?|datetime|time|at)$/,
  date: /^(scheduled|start)?date$/,
  zone: /^(time)?zone$/,
  job: /^job(name)?$/,
  jobs: /^jobs$/,
};
const OFFSET = /(?<=:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$/i;

/** Reads a forecast, in which a row is an instance or one job of it. With any bad row, it gives nothing. */
export async function readPlanFile(
  path: string,
  settings: PlanFileSettings,
): Promise<{ streams: PlannedStream[]; unread: string[] }> {
  try {
    const required: Heading[] = [
      { name: 'stream', matches: (_, key) => COLUMNS.stream.test(key) },
      { name: 'scheduledAt', matches: (_, key) => COLUMNS.when.test(key) },
    ];
    const csv = await openCsv(path, { required, encoding: settings.encoding });
    const rows: CsvRow[] = [];
    for await (const row of csv.rows)
      if (rows.push(row) > MAX_ROWS) throw new Error('It has more than a million rows. Split it.');
    if (rows.length === 0) throw new Error('It has no rows below its header.');
    const unread = csv.header.filter(
      (name) => name !== '' && !Object.values(COLUMNS).some((column) => column.test(headerKey(name))),
    );
    return { streams: streamsIn(csv, rows, settings), unread };
  } catch (error) {
    throw new Refusal('invalid', `${path}: ${messageOf(error)}`);
  }
}

function streamsIn({ header }: CsvFile, rows: CsvRow[], settings: PlanFileSettings): PlannedStream[] {
  const places = new Map(
    Object.entries(COLUMNS).map(([column, pattern]) => {
      const found = header.filter((name) => pattern.test(headerKey(name)));
      if (found.length > 1) throw new Error(`The columns "${found.join('" and "')}" could each be meant. Keep one.`);
      return [column, header.indexOf(found[0]!)];
    }),
  );
  const cell = ({ cells }: CsvRow, column: keyof typeof COLUMNS): string | undefined =>
    cells[places.get(column)!]?.trim() || undefined;
  if (places.get('workstation') === -1 && settings.workstation === undefined)
    throw new Error('It has no column "workstation". Add one, or give --workstation.');
  const timeOf = (row: CsvRow): string => {
    const when = cell(row, 'when') ?? '';
    return /^\d\d?:/.test(when) ? `${cell(row, 'date') ?? ''} ${when}`.trim() : when;
  };
  const order = settings.dateOrder ?? orderShownBy(rows.map((row) => timeOf(row).replace(OFFSET, '')));

  const streams = new Map<string, StreamName & { byTime: Map<string, PlannedStream['instances'][number]> }>();
  const faults: string[] = [];
  for (const row of rows) {
    try {
      const misfit = misfitOf(row.cells, header.length);
      if (misfit) throw new Error(misfit);
      const named = (field: string, text = ''): string => checkWithin([field], () => validate('name', text));
      const name = {
        workstation: named('workstation', cell(row, 'workstation') ?? settings.workstation),
        stream: named('stream', cell(row, 'stream')),
      };
      const scheduledAt = instantOf(timeOf(row), cell(row, 'zone') ?? settings.timeZone, order);
      const listed = [cell(row, 'job') ?? [], cell(row, 'jobs')?.split(/[\s,;|]+/) ?? []].flat().filter(Boolean);
      if (listed.includes(WHOLE_INSTANCE)) throw new Error(`A job cannot be named "${WHOLE_INSTANCE}".`);
      const stream = streams.get(streamKey(name)) ?? {
        ...name,
        byTime: new Map<string, PlannedStream['instances'][number]>(),
      };
      const instance = stream.byTime.get(scheduledAt) ?? { line: row.line, scheduledAt };
      for (const job of listed.length > 0 ? listed : settings.job === undefined ? [] : [settings.job])
        if (!instance.jobs?.some((other) => foldName(other) === foldName(job)))
          (instance.jobs ??= []).push(named('job', job));
      streams.set(streamKey(name), stream);
      stream.byTime.set(scheduledAt, instance);
    } catch (error) {
      faults.push(`Line ${row.line}: ${messageOf(error)}`);
    }
  }
  if (faults.length > 0)
    throw new Error(
      [
        `Nothing was imported.`,
        ...faults.slice(0, MAX_FAULTS),
        ...(faults.length > MAX_FAULTS ? [`And ${faults.length - MAX_FAULTS} more.`] : []),
      ].join('\n'),
    );
  return [...streams.values()].map(({ byTime, ...name }) => ({ ...name, instances: [...byTime.values()] }));
}

function instantOf(text: string, zone: string | undefined, order: CsvDateOrder | undefined): string {
  if (!/\d:\d\d/.test(text)) throw new Error(`"${text}" is not a date with a time of day, such as 2027-03-04 10:00.`);
  const offset = OFFSET.exec(text)?.[1];
  const [date = '', time = ''] = readWallTime(text.replace(OFFSET, ''), order).split('T');
  if (!isDate(date)) throw new Error(`${date} is not in the years 1900 to 2999.`);
  if (offset === undefined && zone === undefined) throw new Error(`"${text}" has no offset. Give --time-zone.`);
  if (offset === undefined && !isTimeZone(zone!))
    throw new Error(`"${zone}" is not a time zone such as Europe/Berlin.`);
  const ahead = /\d/.test(offset ?? '')
    ? parseMinutes(`${offset!.slice(0, 3)}:${offset!.slice(3).replace(':', '') || 0}`)
    : 0;
  const minute = resolveWallTime(offset === undefined ? zone! : 'UTC', parseDay(date), parseMinutes(time.slice(0, 5)));
  return new Date(minute - ahead * MINUTE + Math.floor(Number(time.slice(6)) * SECOND + 1e-6)).toISOString();
}
