import { Refusal } from '../../src/errors.ts';
import { STATUS_OF } from '../../src/http/problems.ts';
import { readInput, requireAccess } from '../../src/http/route-checks.ts';
import { ROUTES } from '../../src/http/route-table.ts';

const PATTERNS = ROUTES.map((route) => [route, new RegExp(`^${route.path.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)')}$`)]);

function problemAnswer(status, detail) {
  return { status, contentType: 'application/problem+json', text: JSON.stringify({ status, detail }) };
}

/** Stands in for Express and the socket, whose timing no seed decides. The checks and handlers are the real ones. */
export async function dispatch(engine, { method, url, headers, body }) {
  const { pathname, searchParams } = new URL(url);
  const [route, pattern] = PATTERNS.find(([r, p]) => r.method === method.toLowerCase() && p.test(pathname));
  const answer = { status: route.status ?? 200, contentType: 'application/json' };
  try {
    const isSigned = route.access === 'signed';
    const principal = isSigned ? undefined : await engine.callers.authenticate(headers.authorization.split(' ')[1]);
    if (principal) requireAccess(route, principal);
    const value = await route.handle({
      engine,
      principal,
      headers,
      ...readInput(route, {
        params: pattern.exec(pathname).groups,
        query: Object.fromEntries(searchParams),
        body: isSigned ? body : body && JSON.parse(body),
      }),
      gone: () => new AbortController().signal,
      setStatus: (status) => (answer.status = status),
      setHeader: (name, text) => name === 'batch-limit' && (answer.batchLimit = Number(text)),
    });
    return { ...answer, text: answer.status === 204 ? '' : JSON.stringify(value) };
  } catch (error) {
    if (error instanceof Refusal) return problemAnswer(STATUS_OF[error.kind], error.message);
    engine.log.error({ err: error }, 'request failed');
    return problemAnswer(500, 'The service failed.');
  }
}
