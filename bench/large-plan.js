// A plan of 500,000 jobs a day with a million open binds, beside a tenth of that.
import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { median, report } from './figures.js';
import { bindRequest, measureRate, post, sendBinds, startReceiver } from './load.js';
import { ON_SERVER, startShadowbind } from './subjects.js';

const [DAY, MINUTE] = [86_400_000, 60_000];
const [STREAMS, JOBS_EACH, BINDS_EACH, ROUNDS, BINDS] = [20_000, 25, 50, 5, 5000];
const today = Math.floor(Date.now() / DAY) * DAY;
const iso = (time) => new Date(time).toISOString();
/** When stream `n` runs on a day, counted from today. */
const timeOf = (n, day) => today + day * DAY + (n % 1440) * MINUTE;

async function startSite(receiver, count) {
  const jobs = Array.from({ length: JOBS_EACH }, (_, i) => ({ name: `J${i}`, follows: i > 0 ? [`J${i - 1}`] : [] }));
  const streams = Array.from({ length: count }, (_, n) => ({
    workstation: 'WS',
    stream: `S${n}`,
    timeZone: 'UTC',
    validFrom: iso(today - 2 * DAY).slice(0, 10),
    runCycles: [{ rule: 'FREQ=DAILY', at: [iso(timeOf(n, 0)).slice(11, 16)] }],
    jobs,
  }));
  const site = await startShadowbind(receiver.url, { SHADOWBIND_PLAN: 'manual' }, streams);
  // Steps through the streams by a prime, so that neighbouring binds share no page of the plan.
  const requestOf = (uri, i, day = 0) => {
    const n = (i * 7919) % count;
    return bindRequest(uri, `S${n}`, `J${Math.floor(i / count) % JOBS_EACH}`, timeOf(n, day));
  };
  await callPlan(site, 'extend', endsAfter(0));
  // A fifth wait for tomorrow, which is not in the current plan yet.
  await sendBinds(site, count * BINDS_EACH, 4, 100, (i) =>
    requestOf(undefined, i, Number(i >= count * BINDS_EACH * 0.8)),
  );
  return { ...site, count, requestOf, rates: [] };
}

const endsAfter = (day) => ({ currentEnd: iso(today + (day + 1) * DAY), longTermEnd: iso(today + (day + 14) * DAY) });
const callPlan = ({ url, adminToken }, action, body) => post(new Agent(), `${url}/v1/plan/${action}`, adminToken, body);

/** Times some work while another caller binds to the days that it concerns, and checks each answer. */
async function whileBinding(site, work, days, isRight) {
  const started = performance.now();
  const figures = { seconds: undefined, longestMs: 0, calls: 0, wrong: 0 };
  const done = work().finally(() => (figures.seconds = (performance.now() - started) / 1000));
  while (figures.seconds === undefined) {
    const request = site.requestOf(undefined, figures.calls, days[figures.calls++ % days.length]);
    const sent = performance.now();
    const bind = await site.admin.call('POST', '/v1/binds', {
      body: { ...request, criteria: { type: 'closest-preceding' } },
    });
    figures.longestMs = Math.max(figures.longestMs, performance.now() - sent);
    if (!isRight(bind, bind.instance?.scheduledAt === request.scheduledAt)) figures.wrong += 1;
    await sleep(20);
  }
  await done;
  return figures;
}

async function measure() {
  const [receiver, sites] = [await startReceiver(), []];
  try {
    for (const count of [STREAMS / 10, STREAMS]) sites.push(await startSite(receiver, count));
    for (let round = 0; round <= ROUNDS; round += 1)
      for (const site of sites)
        site.rates.push(await measureRate(site, receiver, BINDS, 64, undefined, site.requestOf));
    for (const site of sites) {
      site.Extending = await whileBinding(
        site,
        () => callPlan(site, 'extend', endsAfter(1)),
        [1, 14],
        (bind, isExact) => (isExact ? !bind.reason : bind.state === 'waiting-ltp'),
      );
      site.Purging = await whileBinding(
        site,
        () => callPlan(site, 'purge', { before: iso(today) }),
        [-2, -1, 0],
        (bind, isExact) =>
          isExact ? !bind.reason : bind.reason === 'history-purged' && bind.scheduledAt < iso(today - DAY),
      );
      site.scraping = await whileBinding(site, site.roundTrips, [0], (bind, isExact) => isExact && !bind.reason);
      site.megabytes = (await site.probe()).peakBytes / 1e6;
    }
    return sites;
  } finally {
    for (const site of sites) await site.stop();
    receiver.stop();
  }
}

if (ON_SERVER) console.log('The large plan is measured on SQLite only.');
else {
  const [small, large] = await measure();
  // The first round warms up.
  const [before, after] = [small, large].map(({ rates }) => median(rates.slice(1)));
  const times = before / after;
  report(
    'Binds in a large plan',
    `${after.toFixed(0)} a second, and ${before.toFixed(0)} in a tenth: ${times.toFixed(2)} times the time`,
    times <= 1.3,
  );
  report('Its peak memory', `${large.megabytes.toFixed(0)} MB`, large.megabytes < 400);
  const { seconds, longestMs } = large.scraping;
  report(
    'Reading its metrics',
    `${seconds.toFixed(2)} s, and the longest call meanwhile ${longestMs.toFixed(0)} ms`,
    longestMs <= 250 && large.scraping.wrong === 0,
  );
  for (const change of ['Extending', 'Purging']) {
    const [a, b] = [small[change], large[change]];
    const [longest, wrong] = [Math.max(a.longestMs, b.longestMs), a.wrong + b.wrong];
    report(
      `${change} it by a day`,
      `${b.seconds.toFixed(1)} s, and ${a.seconds.toFixed(1)} s for a tenth`,
      b.seconds <= 13 * a.seconds,
    );
    report(
      '  Calls meanwhile',
      `${a.calls + b.calls}, ${wrong} wrong, the longest ${longest.toFixed(0)} ms`,
      longest <= 250 && wrong === 0,
    );
  }
}
