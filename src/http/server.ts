import { IncomingMessage, type Server, ServerResponse, createServer } from 'node:http';
import { type ServerOptions, createServer as createTlsServer } from 'node:https';
import type { Express } from 'express';

/**
 * Express swaps the prototype of each request and response, which makes every later use of them slow, in Node's own
 * code too. Objects that are born with those prototypes are left alone.
 */
export function serverFor(app: Express, options: ServerOptions): Server {
  class Request extends IncomingMessage {}
  class Response extends ServerResponse {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  const all = { ...options, IncomingMessage: Request, ServerResponse: Response as typeof ServerResponse };
  return options.cert ? createTlsServer(all, app) : createServer(all, app);
}
