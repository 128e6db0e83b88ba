// The HTTP side that the two things we compare with share.
import { randomUUID } from 'node:crypto';
import { Agent } from 'node:http';
import axios from 'axios';
import express from 'express';
import { newSigningSecret, signatureHeaders } from '../dist/protocol/signatures.js';

const secret = newSigningSecret();
const client = axios.create({
  httpAgent: new Agent({ keepAlive: true, maxSockets: 64 }),
  maxRedirects: 0,
  proxy: false,
});

export function notify({ webhookId = randomUUID(), ...data }) {
  const body = Buffer.from(JSON.stringify({ type: 'bind.updated', timestamp: new Date(), data }));
  return client.post(data.notificationUri, body, {
    headers: { 'content-type': 'application/json', ...signatureHeaders(secret, webhookId, new Date(), body) },
  });
}

/** `take` gets each bind, and again at each report, before the call is answered. */
export function serve(take) {
  let last;
  const server = express()
    .disable('etag')
    .use(express.json())
    .post('/v1/binds', async (request, response) => {
      const bind = (last = { id: randomUUID(), ...request.body, status: 4, state: 'bound-cp', sequence: 1 });
      await take(bind);
      response.status(201).json(bind);
    })
    .post('/v1/job-reports', async (request, response) => {
      await take({ ...last, jobStatus: request.body.status });
      response.json({ applied: 1 });
    })
    .listen(0, '127.0.0.1', () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
}
