/** Time that moves only when a test says so. */
export class ManualClock {
  #timers = new Set();

  constructor(time) {
    this.time = Date.parse(time);
  }

  now() {
    return new Date(this.time);
  }

  after(delayMs, callback) {
    const timer = { at: this.time + delayMs, callback };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  advance(ms) {
    this.time += ms;
    for (const timer of [...this.#timers]) {
      if (timer.at <= this.time && this.#timers.delete(timer)) timer.callback();
    }
  }

  /** Timers keep their delays, as real ones do. */
  setBack(ms) {
    this.time -= ms;
    for (const timer of this.#timers) timer.at -= ms;
  }

  set(time) {
    this.advance(Date.parse(time) - this.time);
  }
}
