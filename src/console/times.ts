import { MINUTE, formatDuration } from '../time/durations.js';
import { isInstant } from '../time/instants.js';
import { offsetAt } from '../time/zones.js';
import { type Content, type Html, html } from './html.js';

type Time = Date | string;

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const INSTANT = /(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z)/;

/** Times as one reader sees them. Each names its offset, so that a repeated hour cannot be misread. */
export class Times {
  constructor(
    readonly zone: string,
    readonly now: Date,
  ) {}

  /** The year is named only if it is another. */
  day(time: Time, withYear = true): string {
    const wall = this.wall(time);
    const year = !withYear || wall.getUTCFullYear() === this.now.getUTCFullYear() ? '' : ` ${wall.getUTCFullYear()}`;
    return `${wall.getUTCDate()} ${MONTHS[wall.getUTCMonth()]}${year}`;
  }

  clock(time: Time): string {
    return this.wall(time).toISOString().slice(11, 19).replace(/:00$/, '');
  }

  text(time: Time): string {
    const minutes = offsetAt(this.zone, +new Date(time)) / MINUTE;
    const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.round(Math.abs(minutes) % 60)];
    const offset = minutes === 0 ? '' : `${minutes < 0 ? '−' : '+'}${hours}${rest ? `:${rest}` : ''}`;
    return `${this.day(time)} ${this.clock(time)} UTC${offset}`;
  }

  at(time: Time | null | undefined): Content {
    if (!time) return '—';
    const iso = new Date(time).toISOString();
    return html`<time datetime="${iso}" title="${iso}">${this.text(time)}</time>`;
  }

  since(time: Time): string {
    const ms = Math.abs(+this.now - +new Date(time));
    return formatDuration(ms < MINUTE ? ms : ms - (ms % MINUTE));
  }

  relative(time: Time): string {
    return new Date(time) > this.now ? `in ${this.since(time)}` : `${this.since(time)} ago`;
  }

  /** The time, and under it how far off that is. */
  both(time: Time | null | undefined): Content {
    return time ? html`${this.at(time)} <small>${this.relative(time)}</small>` : '—';
  }

  /** A sentence from the engine, with its times in the reader's zone. */
  prose(text: string | null | undefined): Html {
    return html`${(text ?? '').split(INSTANT).map((part, i) => (i % 2 === 1 && isInstant(part) ? this.at(part) : part))}`;
  }

  private wall(time: Time): Date {
    const instant = +new Date(time);
    return new Date(instant + offsetAt(this.zone, instant));
  }
}
