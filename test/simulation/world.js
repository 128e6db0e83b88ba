import { ManualClock } from '../support/manual-clock.js';
import { iso } from './calendar.js';
import { ADMIN_TOKEN } from './machine.js';
import { Network } from './network.js';

const MAX_TURNS = 1000;

/** True time, the machines and the network between them. */
export class World {
  network = new Network(this);
  machines = [];
  trace = [];
  /** How often each kind of thing has happened. */
  counts = {};
  /** How many commit faults and clock jumps there have been. */
  upsets = 0;
  #failure;

  constructor(random, start) {
    this.random = random;
    this.clock = new ManualClock(iso(start));
  }

  note(text, kind) {
    this.trace.push(`${iso(this.clock.time)} ${text}`);
    if (kind) this.counts[kind] = (this.counts[kind] ?? 0) + 1;
  }

  /** Keeps the first failure for the next turn. If it were thrown here, the engine would take it for its own. */
  fail(error) {
    this.#failure ??= error;
  }

  guard(check) {
    try {
      check();
    } catch (error) {
      this.fail(error);
    }
  }

  async turn() {
    this.network.deliver();
    await new Promise(setImmediate);
    if (this.#failure) throw this.#failure;
  }

  /** Runs until only time can bring more. SQLite answers at once, so work under way always has an immediate pending. */
  async settle() {
    for (let turns = 0; turns < MAX_TURNS; turns++) {
      await this.turn();
      if (this.network.isIdle && !process.getActiveResourcesInfo().includes('Immediate')) return;
    }
    throw new Error('An engine keeps working although no time passes.');
  }

  /** An operator's call, while all else goes on. It has no status if the engine died first. */
  async call(machine, method, path, body) {
    let answer = { status: null };
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    machine
      .serve({ method, url: machine.url + path, headers, body: JSON.stringify(body) })
      .then((got) => (answer = got));
    await this.settle();
    const { status, text } = answer;
    return { status, ok: status !== null && status < 300, body: text && JSON.parse(text) };
  }

  /** For a call that no fault is in the way of. */
  async ok(machine, method, path, body) {
    const answer = await this.call(machine, method, path, body);
    if (!answer.ok) throw new Error(`${method} ${path} on ${machine.name}: ${answer.status} ${answer.body?.detail}`);
    return answer.body;
  }
}
