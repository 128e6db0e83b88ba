import type { Queries } from '../storage/database.js';

export async function readSetting(db: Queries, name: string): Promise<string | undefined> {
  return (await db.selectFrom('settings').select('value').where('name', '=', name).executeTakeFirst())?.value;
}

export async function insertSetting(db: Queries, name: string, value: string): Promise<void> {
  await db.insertInto('settings').values({ name, value }).execute();
}

export async function updateSetting(db: Queries, name: string, value: string): Promise<void> {
  await db.updateTable('settings').set({ value }).where('name', '=', name).execute();
}
