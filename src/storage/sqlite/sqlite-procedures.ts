import type { Procedures } from '../procedures.js';
import { BATCH_PROCEDURES } from './batch-procedures.js';
import { LINK_PROCEDURES } from './link-procedures.js';
import { MAILING_PROCEDURES } from './mailing-procedures.js';

/** The twins of sql/mssql/procedures/. One suite holds the two sets together. */
export const SQLITE_PROCEDURES: Procedures = { ...LINK_PROCEDURES, ...MAILING_PROCEDURES, ...BATCH_PROCEDURES };
