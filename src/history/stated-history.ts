import { insertSetting, readSetting, updateSetting } from '../access/setting-store.js';
import type { Database, Queries } from '../storage/database.js';

const SETTING = 'history-ms';

/** Notes the service's `--history`, which a purge from outside the service could not otherwise know. */
export async function stateHistory(database: Database, ms: number): Promise<void> {
  await database.transaction(async ({ db }) => {
    const write = (await readSetting(db, SETTING)) === undefined ? insertSetting : updateSetting;
    await write(db, SETTING, String(ms));
  });
}

export async function statedHistory(db: Queries): Promise<number | undefined> {
  const text = await readSetting(db, SETTING);
  return text === undefined ? undefined : Number(text);
}
