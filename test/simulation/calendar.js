import { STEP, clockReadings } from '../support/brute-force-time.js';

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

export const iso = (time) => new Date(time).toISOString();

/** `-02:30` in milliseconds. */
export function spanOf(text) {
  const [hours, minutes] = text.replace(/^[+-]/, '').split(':').map(Number);
  return (text.startsWith('-') ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
}

/** A zone's wall clock for 36 days on each side of a date, found by reading it. A date is its midnight in UTC. */
export class Calendar {
  constructor(zone, around) {
    this.zone = zone;
    this.readings = [-24, 0, 24].flatMap((days) => clockReadings(zone, iso(around + days * DAY).slice(0, 10)));
  }

  #indexAt(time) {
    return Math.floor((time - this.readings[0].instant) / STEP);
  }

  dateAt(time) {
    return Math.floor(this.readings[this.#indexAt(time)].wall / DAY) * DAY;
  }

  /** The first moment at which the clock shows this time or has jumped past it. */
  reaching(wall) {
    let index = this.#indexAt(wall - 15 * HOUR);
    while (this.readings[index].wall < wall) index += 1;
    return this.readings[index].instant;
  }

  /** The day that holds a time, from its start up to, not including, the next one's. */
  dayAround(time, startOfDay) {
    const starts = [-2, -1, 0, 1, 2].map((days) => this.reaching(this.dateAt(time) + days * DAY + spanOf(startOfDay)));
    return [starts.findLast((start) => start <= time), starts.find((start) => start > time)];
  }
}
