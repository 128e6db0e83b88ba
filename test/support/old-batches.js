import { expect } from 'chai';
import { iso } from './api.js';
import { eventually } from './eventually.js';
import { csvOf, emailTask, people, startMailing } from './mail.js';

const DAY = 86_400_000;

/**
 * A mailing to five people, one a batch. 400 days ago by the real clock, a schedule that has since ended sent one, and
 * one that is due every 500 days sent another. A third was sent by hand today.
 */
export async function startWithOldBatches() {
  const start = Date.now() - 400 * DAY;
  const { engine, mail, tasks, mailing } = await startMailing({ now: iso(start) });
  await mailing.upload(csvOf(people(5)));
  await tasks.save('t', emailTask({ batchSize: 1 }));
  const schedule = (name, more) =>
    engine.ok('PUT', `/v1/schedules/${name}`, { timeZone: 'UTC', tasks: [{ task: 't' }], ...more });
  await schedule('ended', { recurrence: { type: 'once', at: iso(start + 1000) }, end: iso(start + DAY) });
  await schedule('seldom', {
    recurrence: { type: 'interval', minutes: 366 * 1440 },
    start: iso(start + 2000),
    missed: 'skip',
  });
  for (const count of [1, 2]) {
    engine.clock.advance(1000);
    await eventually(async () => (await engine.items('/v1/runs?status=succeeded')).length === count);
  }
  engine.clock.set(iso(Date.now()));
  await tasks.ended(await tasks.start('t'));

  async function expectPurged() {
    expect((await engine.items('/v1/schedules')).map(({ name, links }) => [name, links.length])).to.deep.equal([
      ['seldom', 1],
    ]);
    expect(await mailing.batches()).to.deep.equal(['tsComplete 1/0']);
    await tasks.ended(await tasks.start('t'));
    expect(mail.addresses()).to.deep.equal(people(4));
  }

  return { engine, purgeable: { batches: 2, schedules: 1 }, expectPurged };
}
