import type { Queries } from '../storage/database.js';

/** Every column that holds what the vault has sealed. */
export const SEALED_COLUMNS = [
  ['callers', 'sealed_secret'],
  ['callers', 'old_sealed_secret'],
  ['remotes', 'sealed_token'],
  ['remotes', 'sealed_secret'],
  ['resources', 'sealed_value'],
] as const;

/** `reseal` gives nothing for a value that is to stay. */
export async function resealAll(db: Queries, reseal: (sealed: string) => string | undefined): Promise<void> {
  for (const [table, column] of SEALED_COLUMNS) {
    const rows = await db.selectFrom(table).select(['id', column]).execute();
    for (const { id, [column]: sealed } of rows) {
      const fresh = sealed === null ? undefined : reseal(sealed);
      if (fresh === undefined) continue;
      // Another node may have saved a new value meanwhile.
      await db
        .updateTable(table)
        .set({ [column]: fresh })
        .where('id', '=', id)
        .where(column, '=', sealed)
        .execute();
    }
  }
}
