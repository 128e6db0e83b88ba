import { SECOND, iso } from './calendar.js';
import { ADMIN_TOKEN } from './machine.js';

const KEEP_ALIVE_MS = 15 * SECOND;
const REPORTS = '/v1/host-reports';

/** A job host, which says to the owner what `shadowbind run` would. Its clock is true. */
export class Host {
  isCutOff = false;
  /** Its living `run` processes. */
  runs = new Set();
  /** The reports that it could not deliver, oldest first. They outlive the processes. */
  saved = [];

  constructor(world, owner, oracle) {
    Object.assign(this, { world, owner, oracle });
  }

  /** `start` is the first report, and `end` what the last will say after `lastsMs`. */
  async launch(start, end, lastsMs) {
    const run = { start, end, lastsMs, isAlive: true, isWaiting: start.whenReady };
    this.oracle.runs.set(start.runId, run);
    this.runs.add(run);
    if (run.isWaiting) return this.#awaitReadiness(run);
    this.#begin(run, await this.#sendOrSave(run, start));
  }

  /** Its commands end with no word. */
  die() {
    for (const run of this.runs) if (!run.isWaiting) this.#exit(run);
  }

  /** Does what has come due. */
  async tick(sendsSaved) {
    const { time } = this.world.clock;
    if (sendsSaved) await this.#deliver(this.saved);
    for (const run of this.runs) {
      if (run.isWaiting) await this.#awaitReadiness(run);
      else if (time >= run.endsAt) await this.#end(run);
      else if (time >= run.spokeAt + KEEP_ALIVE_MS) {
        run.spokeAt = time;
        await this.#call(run, '/v1/keep-alives', { runId: run.start.runId });
      }
    }
  }

  #begin(run, answer) {
    if (answer && answer.status !== 200) return this.#exit(run);
    const { time } = this.world.clock;
    Object.assign(run, { isWaiting: false, confirmed: answer?.body, spokeAt: time, endsAt: time + run.lastsMs });
  }

  async #end(run) {
    const { start, end, confirmed } = run;
    const { workstation, stream, job, runId } = start;
    const known = confirmed && { workstation, stream, job, runId, scheduledAt: confirmed.scheduledAt, continued: true };
    await this.#sendOrSave(run, { ...(known ?? start), ...end });
    this.#exit(run);
  }

  #exit(run) {
    run.isAlive = false;
    this.runs.delete(run);
  }

  /** The owner may hold the call for many steps. */
  async #awaitReadiness(run) {
    const { call } = run;
    const isOver = !call || call.isOver || call.life !== this.owner.life;
    if (!call?.answer && isOver) await this.#call(run, `${REPORTS}?wait=300`, run.start);
    const { answer } = run.call;
    if (!answer) return;
    run.call = undefined;
    if (answer.body.outcome !== 'not-ready') this.#begin(run, answer);
    else if (this.world.clock.time > Date.parse(run.start.scheduledAt) + run.lastsMs) this.#exit(run);
    else if (!run.start.followReruns && answer.body.waitingFor.some(({ status }) => /failed|cancelled/.test(status)))
      this.#exit(run);
    else if (call?.answer === answer) await this.#awaitReadiness(run);
  }

  async #sendOrSave(run, report) {
    const earlier = this.saved.filter((one) => one.report.stream === report.stream && one.report.job === report.job);
    const answer = (await this.#deliver(earlier)) ? await this.#call(run, REPORTS, report) : undefined;
    if (!answer) this.saved.push({ run, report: { ...report, at: iso(this.world.clock.time) } });
    return answer;
  }

  /** Returns whether all were answered. */
  async #deliver(reports) {
    for (const one of reports) {
      if (!(await this.#call(one.run, REPORTS, one.report))) return false;
      this.saved = this.saved.filter((other) => other !== one);
    }
    return true;
  }

  /** Returns the answer, if one has come by the time that all is quiet. */
  async #call(run, path, body) {
    const { world, owner, oracle } = this;
    const isLost = () => world.random.chance(world.network.faultRate / 2);
    const call = (run.call = { body, life: owner.life, upsets: world.upsets });
    call.isOver = this.isCutOff || world.network.cutOff.has(owner) || !owner.isUp || isLost();
    if (call.isOver) return undefined;
    world.note(`host: ${path} ${JSON.stringify(body)}`);
    const isAnswerLost = isLost();
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    owner.serve({ method: 'POST', url: owner.url + path, headers, body: JSON.stringify(body) }).then((got) => {
      const answer = { status: got.status, body: JSON.parse(got.text) };
      world.guard(() => oracle.seeAnswer(run, call, answer));
      Object.assign(call, { isOver: true, answer: isAnswerLost || got.status >= 500 ? undefined : answer });
    });
    await world.settle();
    return call.answer;
  }
}
