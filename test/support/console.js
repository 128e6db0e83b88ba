import { DAY } from '../../src/time/durations.ts';
import { eventually } from './eventually.js';
import { startReceiver } from './receiver.js';
import { NOW } from './test-engine.js';

/** A signed-in browser without the browser: it sends the cookie, and the form token of the last page that it read. */
export async function openSession({ url, token }) {
  const send = (path, options) =>
    fetch(session.url + path, {
      redirect: 'manual',
      ...options,
      headers: { cookie: session.cookie, ...options?.headers },
    });
  const read = async (response) => ({
    status: response.status,
    headers: response.headers,
    text: await response.text(),
  });
  const session = {
    url,
    cookie: '',
    get: async (path, headers) => read(await send(path, { headers })),
    post: async (path, fields, headers) =>
      read(
        await send(path, {
          method: 'POST',
          headers,
          body: new URLSearchParams({ _token: session.formToken, ...fields }),
        }),
      ),
  };
  session.entry = await session.post('/sign-in', { token });
  session.cookie = session.entry.headers.get('set-cookie')?.split(';')[0] ?? '';
  session.formToken = /name="_token" value="([^"]+)"/.exec((await session.get('/')).text)?.[1];
  return session;
}

export async function pair(owner, waiter, remote = 'finance', engine = 'payroll') {
  const { token, secret } = await owner.ok('PUT', `/v1/engines/${encodeURIComponent(engine)}`, {
    notificationUrl: `${waiter.url}/v1/notifications`,
  });
  await waiter.ok('PUT', `/v1/remotes/${encodeURIComponent(remote)}`, { urls: [owner.url], token, secret });
}

/** A bind to stream S whose receiver has failed for five days. It moves the engine's clock. */
export async function parkNotification(engine, stream = 'S', more = {}) {
  const receiver = await startReceiver(engine);
  receiver.answer = (response) => response.writeHead(500).end();
  const bind = await receiver.bind(stream, NOW, { type: 'relative', from: '-03:00', to: '+00:00' }, more);
  await eventually(async () => (await engine.items(`/v1/outbox?bindId=${bind.id}`))[0].attempts > 0);
  engine.clock.advance(5 * DAY);
  await engine.after(1000, async () => (await engine.items(`/v1/outbox?bindId=${bind.id}`))[0].state === 'parked');
  return { receiver, bind };
}
