import type { Caller } from '../schema-types.js';
import type { Row } from '../storage/database.js';
import { fromJson } from '../storage/json-columns.js';
import { isoOrNull } from '../time/instants.js';
import { type Scope, scopeOf } from './scope.js';

/** Who is calling. */
export interface Principal {
  id: number;
  role: Caller['role'];
  scope: Scope;
  /** What may be shown of it. */
  caller: Caller;
}

export function isOperator({ role }: Principal): boolean {
  return role === 'ADMIN' || role === 'OPERATOR';
}

export function principalOf(row: Row<'callers'>): Principal {
  const caller = callerView(row);
  return { id: row.id, role: row.role, scope: scopeOf(caller.workstations), caller };
}

export function callerView(row: Row<'callers'>): Caller {
  return {
    name: row.name,
    role: row.role,
    workstations: fromJson<string[]>(row.workstations),
    expiresAt: isoOrNull(row.expires_at),
    overlapEndsAt: isoOrNull(row.overlap_ends_at),
    notificationUrl: row.notification_url,
    createdAt: row.created_at.toISOString(),
  };
}
