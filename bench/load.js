// The other engine: it sends binds and takes their notifications, all on loopback.
import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { STREAMS } from './subjects.js';

const LIMIT_MS = 600_000;

/** Below /batches it asks for notifications in lists. */
export async function startReceiver() {
  const events = new EventEmitter();
  let [count, awaited] = [0, Infinity];
  const arrived = (more) => (count += more) >= awaited && events.emit('there');
  const server = createServer(async (incoming, response) => {
    if (!incoming.url.endsWith('/batches'))
      return incoming.resume().on('end', () => arrived(1, response.writeHead(204).end()));
    const list = [JSON.parse(await text(incoming))].flat();
    response.writeHead(204, { 'batch-limit': 100 }).end();
    arrived(list.length);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/hooks`,
    /** Resolves when this many more have arrived. */
    expect(more) {
      awaited = count + more;
      return once(events, 'there', { signal: AbortSignal.timeout(LIMIT_MS) });
    },
    stop: () => server.close().closeAllConnections(),
  };
}

export function post(agent, url, token, body) {
  return new Promise((resolve, reject) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    request(url, { method: 'POST', agent, headers }, (response) =>
      response
        .resume()
        .on('end', () =>
          response.statusCode < 300 ? resolve() : reject(new Error(`HTTP ${response.statusCode} from ${url}`)),
        ),
    )
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}

export function bindRequest(notificationUri, stream, job, time) {
  const scheduledAt = new Date(time).toISOString();
  return {
    shadowJobId: randomUUID(),
    scheduledAt,
    workstation: 'WS',
    stream,
    job,
    criteria: { type: 'same-day' },
    notificationUri,
  };
}

/** Sends `count` requests, singly or with `size` in lists. */
export async function sendBinds({ url, token }, count, connections, size, requestOf) {
  const agent = new Agent({ keepAlive: true, maxSockets: connections });
  let sent = 0;
  const next = () => requestOf(sent++);
  const connection = async () => {
    while (sent < count)
      await post(
        agent,
        `${url}/v1/binds`,
        token,
        size ? Array.from({ length: Math.min(size, count - sent) }, next) : next(),
      );
  };
  await Promise.all(Array.from({ length: connections }, connection));
  agent.destroy();
}

const hourly = (uri, i) => bindRequest(uri, `S${i % STREAMS}`, 'JOB', Date.now() - (i % 23) * 3_600_000);

/** Binds a second, timed from the first request until the last notification has arrived. */
export async function measureRate(subject, receiver, binds, connections, size, requestOf = hourly) {
  const uri = size ? `${receiver.url}/batches` : receiver.url;
  const started = performance.now();
  await Promise.all([receiver.expect(binds), sendBinds(subject, binds, connections, size, (i) => requestOf(uri, i))]);
  return binds / ((performance.now() - started) / 1000);
}

/** Milliseconds from sending a job report to the arrival of its notification, on a service with nothing else to do. */
export async function measureIdleDelays(subject, receiver, reports) {
  const agent = new Agent({ keepAlive: true });
  const scheduledAt = new Date(Math.floor(Date.now() / 3_600_000) * 3_600_000).toISOString();
  await Promise.all([
    receiver.expect(1),
    post(agent, `${subject.url}/v1/binds`, subject.token, bindRequest(receiver.url, 'S0', 'QUIET', scheduledAt)),
  ]);
  const delays = [];
  for (let i = 0; i < reports; i += 1) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    const report = { workstation: 'WS', stream: 'S0', job: 'QUIET', scheduledAt, status: i % 2 ? 'failed' : 'running' };
    const started = performance.now();
    const arrived = receiver.expect(1).then(() => delays.push(performance.now() - started));
    await Promise.all([arrived, post(agent, `${subject.url}/v1/job-reports`, subject.hostToken, report)]);
  }
  agent.destroy();
  return delays;
}
