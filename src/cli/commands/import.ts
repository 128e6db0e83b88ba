import type { Command } from 'commander';
import { addImportCalendar } from './import-calendar.js';
import { addImportComposer } from './import-composer.js';
import { addImportCrontab } from './import-crontab.js';
import { addImportPlan } from './import-plan.js';

export function addImport(program: Command): void {
  const command = program.command('import').description("bring other schedulers' definitions, calendars and plans");
  for (const add of [addImportCrontab, addImportComposer, addImportCalendar, addImportPlan]) add(command);
}
