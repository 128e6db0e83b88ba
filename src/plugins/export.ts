import { open, rename, rm } from 'node:fs/promises';
import { csvText } from '../csv/csv-text.js';
import type { ExportConfig } from '../schema-types.js';
import type { Plugin } from '../tasks/plugin.js';
import { parametersFor, withConnection } from '../connections/connection.js';

export const exportPlugin: Plugin<ExportConfig> = {
  async run(config, step) {
    const path = step.path(config.path);
    // Renamed when it is whole, so that nobody reads half a file, and a failure leaves the old one.
    const draft = `${path}.${step.stepKey}.tmp`;
    const file = await open(draft, 'w');
    let count = 0;
    try {
      await withConnection(config, step, async (connection, alive) => {
        let start: string | undefined = config.bom ? '\uFEFF' : '';
        for await (const { columns, rows } of connection.query(config.sql, parametersFor(config.sql, step.inputs))) {
          alive();
          const cells = rows.map((row) =>
            row.map((value) => (value instanceof Uint8Array ? Buffer.from(value).toString('hex') : value)),
          );
          await file.appendFile(
            (start ?? '') + csvText(start === undefined ? cells : [columns, ...cells], config.delimiter),
          );
          [start, count] = [undefined, count + rows.length];
        }
      });
      await file.sync();
      await file.close();
      // A server that has lost its lease must not replace the file of the one that took over.
      await step.transaction(() => Promise.resolve());
      await rename(draft, path);
    } finally {
      await file.close();
      await rm(draft, { force: true });
    }
    step.log({ type: 'Statistics', text: `${count} rows written to ${path}.` });
    return { result: { rows: count, path } };
  },
};
