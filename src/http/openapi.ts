import { STATUS_CODES } from 'node:http';
import { SCHEMAS, type SchemaName } from '../protocol/schemas.js';
import { VERSION } from '../runtime/version.js';
import { type Route, pathParameters } from './route.js';

export function openApiDocument(routes: readonly Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path] ??= {})[route.method] = operation(route);
  const document = {
    openapi: '3.1.0',
    info: { title: 'shadowbind', version: VERSION },
    security: [{ token: [] }],
    paths,
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, schemas: SCHEMAS },
  };
  return JSON.parse(JSON.stringify(document), (key, value: unknown) => {
    // OpenAPI's discriminator wants named shapes; `oneOf` with a constant says the same.
    if (key === 'discriminator' || key === 'tsType') return undefined;
    return key === '$ref' ? String(value).replace(/^(.*)\.json#?/, '#/components/schemas/$1') : value;
  }) as object;
}

function ref(name: SchemaName, pointer = ''): object {
  return { $ref: `${name}.json#${pointer}` };
}

function operation({
  method,
  path,
  summary,
  access,
  unlimitedOnly,
  query,
  body,
  isBodyOptional,
  uploadType,
  answer,
  status = 200,
  contentType = 'application/json',
}: Route): object {
  const words = path
    .replace('/v1', '')
    .replace(/\{(\w+)\}/g, 'by-$1')
    .split(/\W+/)
    .filter(Boolean);
  const who =
    typeof access === 'string'
      ? 'Needs no token.'
      : `Roles: ${access.join(', ')}${unlimitedOnly ? ', with no workstation limit' : ''}.`;
  const queryFields = query ? Object.keys(SCHEMAS[query].properties as object) : [];
  return {
    operationId: method + words.map((word) => word[0]!.toUpperCase() + word.slice(1)).join(''),
    tags: [path.startsWith('/v1') ? words[0] : 'service'],
    summary,
    description: who,
    ...(typeof access === 'string' && { security: [] }),
    parameters: [
      ...pathParameters(path).map((name) => ({ name, in: 'path', required: true, schema: ref('name') })),
      ...queryFields.map((name) => ({ name, in: 'query', schema: ref(query!, `/properties/${name}`) })),
    ],
    ...(body && { requestBody: { required: !isBodyOptional, content: { 'application/json': { schema: ref(body) } } } }),
    ...(uploadType && { requestBody: { required: true, content: { [uploadType]: { schema: { type: 'string' } } } } }),
    responses: {
      [status]: {
        description: STATUS_CODES[status],
        ...(status !== 204 && { content: { [contentType]: { schema: answerSchema(answer) } } }),
      },
      default: { description: 'A problem', content: { 'application/problem+json': { schema: ref('problem') } } },
    },
  };
}

function answerSchema(answer: Route['answer']): object {
  if (!Array.isArray(answer)) return answer ? ref(answer) : {};
  return {
    type: 'object',
    required: ['items', 'next'],
    properties: { items: { type: 'array', items: ref(answer[0]) }, next: { type: ['string', 'null'] } },
  };
}
