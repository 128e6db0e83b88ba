import type { PageQuery } from '../schema-types.js';
import type { Queries } from '../storage/database.js';
import { type Page, readPage } from '../storage/pages.js';
import type { LogRow } from './log-entries.js';

/** The entries of a span, newest first. */
export function listLog(db: Queries, from: Date, to: Date, page: PageQuery): Promise<Page<LogRow>> {
  const query = db
    .selectFrom('scheduler_log')
    .selectAll()
    .where('logged_at', '>=', from)
    .orderBy('logged_at', 'desc')
    .orderBy('id', 'desc');
  return readPage<LogRow, [number, number]>(
    page,
    2,
    (row) => [+row.logged_at, row.id],
    (before, count) => {
      if (!before) return query.where('logged_at', '<', to).limit(count).execute();
      const time = new Date(before[0]);
      return query
        .where('logged_at', '<=', time)
        .where((eb) => eb.or([eb('logged_at', '<', time), eb('id', '<', before[1])]))
        .limit(count)
        .execute();
    },
  );
}
