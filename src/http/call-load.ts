import type { Request } from 'express';
import type { Load } from '../access/limits.js';
import { MIB, type Route } from './route.js';

/** Known from the head of a call alone, so that a refusal costs next to nothing. */
export function loadOf(route: Route, request: Request): Load {
  return {
    isHeld: route.query !== undefined && Number(request.query.wait) > 0,
    bodyBytes: route.body ? bodyBytesOf(request, route.maxBodyBytes ?? MIB) : 0,
  };
}

/** A body that is sent in chunks or compressed may turn out to be as large as the limit. */
export function bodyBytesOf({ headers }: Request, limit: number): number {
  if (headers['transfer-encoding'] || headers['content-encoding']) return limit;
  return Math.min(Number(headers['content-length'] ?? 0), limit);
}
