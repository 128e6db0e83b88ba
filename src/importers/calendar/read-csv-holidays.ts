import { type CsvRow, type Heading, openCsv } from '../../csv/read-csv.js';
import { messageOf } from '../../errors.js';
import { isDate } from '../../time/days.js';
import { type CsvDateOrder, isDateCell, orderShownBy, readWallTime } from '../csv-dates.js';
import type { Holidays } from './holiday.js';

const HEADER = /^(holiday|start)?(date|datum)$/;

/** A column headed "date" or, in a file with no header, the one that holds dates. */
export async function readCsvHolidays(
  path: string,
  dateOrder: CsvDateOrder | undefined,
  encoding: string | undefined,
): Promise<Holidays> {
  const open = (required: Heading): ReturnType<typeof openCsv> => openCsv(path, { required: [required], encoding });
  const headed = await open({ name: 'date', matches: (_, key) => HEADER.test(key) }).catch(() => undefined);
  const csv = headed ?? (await open({ name: 'date', matches: (cell) => isDateCell(cell) }));
  const [column] = csv.columns as [number];
  // With no header, a bad date above the first good one must not pass for a title.
  const skipped = headed ? undefined : csv.above.find(({ cells }) => /^\s*\d+[-/.]\d/.test(cells[column] ?? ''));
  const rows: CsvRow[] = headed ? [] : [...(skipped ? [skipped] : []), { line: csv.headerLine, cells: csv.header }];
  for await (const row of csv.rows) rows.push(row);
  const rangeEnd = headed && csv.header.find((name) => /^(end|to|until)\b/i.test(name.replace(/_?date$/i, '')));
  if (rangeEnd)
    throw new Error(
      `The column "${rangeEnd}" may give ranges, which are not read. List each date in one column, and remove that one.`,
    );
  refuseOtherDates(rows, column, headed ? csv.header : csv.above.at(-1)?.cells);

  const order = dateOrder ?? orderShownBy(rows.map(({ cells }) => cells[column] ?? ''));
  const dates = new Map<string, string>();
  for (const { line, cells } of rows) {
    try {
      const date = readWallTime(cells[column] ?? '', order).slice(0, 10);
      if (!isDate(date)) throw new Error(`${date} is not in the years 1900 to 2999.`);
      dates.set(date, cells.find((cell, i) => i !== column && cell.trim() !== '')?.trim() ?? '');
    } catch (error) {
      throw new Error(`Line ${line}: ${messageOf(error)}`, { cause: error });
    }
  }
  return { dates, notes: [] };
}

/** They may be ends of ranges, other years or observed days. To leave them out would make holidays workdays. */
function refuseOtherDates(rows: CsvRow[], column: number, header: string[] = []): void {
  for (const { line, cells } of rows) {
    const other = cells.findIndex((cell, i) => i !== column && isDateCell(cell));
    if (other < 0) continue;
    const name = header[other]?.trim();
    throw new Error(
      `Line ${line}: The column ${name ? `"${name}"` : other + 1} holds dates too, and only one column is read. List each date in one column, and remove the others.`,
    );
  }
}
