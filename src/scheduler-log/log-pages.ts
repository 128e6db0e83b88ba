import type { PageQuery } from '../schema-types.js';
import type { Queries } from '../storage/database.js';
import { type Page, readPageByTime } from '../storage/pages.js';
import type { LogRow } from './log-entries.js';

/** The entries of a span, newest first. */
export function listLog(db: Queries, from: Date, to: Date, page: PageQuery): Promise<Page<LogRow>> {
  const query = db
    .selectFrom('scheduler_log')
    .selectAll()
    .where('logged_at', '>=', from)
    // With two upper ends, the index might start at the wrong one.
    .$if(!page.cursor, (first) => first.where('logged_at', '<', to));
  return readPageByTime(query, page, 'desc', ['logged_at', 'id'], (row) => row.logged_at);
}
