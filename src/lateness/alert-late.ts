import type { RaiseAlert } from '../alerts/raise-alert.js';
import { streamLabel } from '../names.js';
import { deleteBatches } from '../storage/batches.js';
import type { Database, Transaction } from '../storage/database.js';
import { showInstant } from '../time/instants.js';
import { LATE_KINDS, type LateKind, MAX_LATE, lateView, readLate } from './late-lists.js';
import type { LateRow } from './late-queries.js';

const ROWS_A_STEP = 200;

/** Alerts each thing once as it becomes late or overdue, whichever node sees it first. */
export async function alertLate(database: Database, raiseAlert: RaiseAlert, now: Date): Promise<void> {
  for (const kind of LATE_KINDS) {
    const marks = await database.db.selectFrom('late_alerts').select('subject_id').where('kind', '=', kind).execute();
    const noLongerLate = new Set(marks.map(({ subject_id }) => subject_id));
    for (let seen = 0, cursor: string | null | undefined; cursor !== null && seen < MAX_LATE; seen += ROWS_A_STEP) {
      const page = await readLate(database.scans, null, kind, now, { limit: ROWS_A_STEP, cursor });
      const unmarked = page.items.filter(({ id }) => !noLongerLate.delete(id));
      if (unmarked.length > 0)
        await database.transaction((tx) => alertNew(tx, raiseAlert, kind, unmarked), 'background');
      cursor = page.next;
    }
    for (const ids of deleteBatches([...noLongerLate]))
      await database.transaction(
        ({ db }) => db.deleteFrom('late_alerts').where('kind', '=', kind).where('subject_id', 'in', ids).execute(),
        'background',
      );
  }
}

async function alertNew(tx: Transaction, raiseAlert: RaiseAlert, kind: LateKind, rows: LateRow[]): Promise<void> {
  const marks = await tx.db
    .selectFrom('late_alerts')
    .select('subject_id')
    .where('kind', '=', kind)
    .where(
      'subject_id',
      'in',
      rows.map(({ id }) => id),
    )
    .execute();
  for (const row of rows.filter(({ id }) => !marks.some(({ subject_id }) => subject_id === id))) {
    await tx.db.insertInto('late_alerts').values({ kind, subject_id: row.id }).execute();
    const what = `${row.bind_id ? `Bind ${row.bind_id} to ` : ''}${streamLabel(row)}/${row.job} at ${showInstant(row.scheduled_at)}`;
    await raiseAlert(tx, kind, `${what}: ${lateView(kind, row).detail}`);
  }
}
