import { readCell } from '../csv/cell-values.js';
import { messageOf } from '../errors.js';

export type CsvDateOrder = 'dmy' | 'mdy';

/** A spreadsheet's long format puts the weekday first, and exports often leave out the hyphens. */
function plain(cell: string): string {
  return cell
    .trim()
    .replace(/^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +/i, '')
    .replace(/^(\d{4})(\d\d)(\d\d)(?!\d)/, '$1-$2-$3');
}

/** As `2027-03-04T10:00:00`. It throws rather than guess. */
export function readWallTime(cell: string, dateOrder: CsvDateOrder | undefined): string {
  try {
    const time = readCell(plain(cell), 'datetime', { delimiter: ',', dateOrder });
    if (time === null) throw new Error('It has no date.');
    return time;
  } catch (error) {
    const contradicts =
      dateOrder && !isWallTime(cell, dateOrder) && isWallTime(cell, dateOrder === 'dmy' ? 'mdy' : 'dmy');
    throw new Error(
      contradicts
        ? `"${cell}" is not in the order ${dateOrder}. Check --date-order.`
        : messageOf(error).replace('State the dateOrder', 'Give --date-order mdy or dmy'),
      { cause: error },
    );
  }
}

function isWallTime(cell: string, dateOrder: CsvDateOrder): boolean {
  try {
    return readCell(plain(cell), 'datetime', { delimiter: ',', dateOrder }) !== null;
  } catch {
    return false;
  }
}

export function isDateCell(cell: string): boolean {
  return isWallTime(cell, 'dmy') || isWallTime(cell, 'mdy');
}

/** The order that some date of the file shows, as 25/12/2027 does. */
export function orderShownBy(cells: string[]): CsvDateOrder | undefined {
  const telling = cells.find(
    (cell) => /^\d\d?\D/.test(plain(cell)) && isWallTime(cell, 'dmy') !== isWallTime(cell, 'mdy'),
  );
  return telling === undefined ? undefined : isWallTime(telling, 'dmy') ? 'dmy' : 'mdy';
}
