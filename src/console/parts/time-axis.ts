import { DAY, HOUR, MINUTE } from '../../time/durations.js';
import { dateAt, passesOf, resolveWallTime } from '../../time/wall-time.js';
import { type Content, type Html, html } from '../html.js';
import type { Times } from '../times.js';
import type { Tone } from './status.js';

const STEPS = [
  5 * MINUTE,
  15 * MINUTE,
  30 * MINUTE,
  HOUR,
  2 * HOUR,
  3 * HOUR,
  6 * HOUR,
  12 * HOUR,
  DAY,
  2 * DAY,
  7 * DAY,
];
const MAX_TICKS = 9;

/** Places things along a span of time. Positions are percentages, so a drawing fits any width and its text keeps its size. */
export class TimeAxis {
  private readonly ticks: Date[] = [];

  constructor(
    private readonly times: Times,
    readonly from: number,
    readonly to: number,
  ) {
    const step =
      STEPS.find((size) => (to - from) / size <= MAX_TICKS) ?? Math.ceil((to - from) / MAX_TICKS / DAY) * DAY;
    const { zone } = times;
    for (let day = dateAt(zone, from); day <= dateAt(zone, to); day += Math.ceil(step / DAY)) {
      for (let minute = 0; minute < DAY / MINUTE; minute += step / MINUTE) {
        const instants = minute === 0 ? [resolveWallTime(zone, day, 0)] : passesOf(zone, day, minute);
        this.ticks.push(
          ...instants.filter((at) => this.share(at) > 0.05 && this.share(at) < 0.96).map((at) => new Date(at)),
        );
      }
    }
  }

  share(time: Date | string | number): number {
    return (+new Date(time) - this.from) / (this.to - this.from);
  }

  holds(time: Date | string | null): boolean {
    return time !== null && this.share(time) >= 0 && this.share(time) <= 1;
  }

  x(time: Date | string | number): string {
    return percent(this.share(time));
  }

  labels(y: number): Content {
    // A phone drops every other label, but not the first date.
    const firstDay = Math.max(
      0,
      this.ticks.findIndex((tick) => this.times.clock(tick) === '00:00'),
    );
    return this.ticks.map((tick, i) => {
      const clock = this.times.clock(tick);
      return html`<text
        class="tick ${clock === '00:00' && 'day'} ${(i + firstDay) % 2 === 1 && 'minor'}"
        x="${this.x(tick)}"
        y="${y}"
        >${clock === '00:00' ? this.times.day(tick, false) : clock}</text
      >`;
    });
  }

  grid(top: number | string = 0, bottom: number | string = '100%'): Content {
    return this.ticks.map((tick) => this.line(tick, 'grid', top, bottom));
  }

  line(time: Date | string | null, kind: string, top: number | string = 0, bottom: number | string = '100%'): Content {
    return (
      this.holds(time) &&
      html`<line class="${kind}" x1="${this.x(time!)}" x2="${this.x(time!)}" y1="${top}" y2="${bottom}" />`
    );
  }

  /** Its text turns inward near an edge. */
  label(time: Date | string | null, text: string, kind: string, y: number): Content {
    if (!this.holds(time)) return null;
    const anchor =
      this.share(time!) < text.length / 110 ? 'start' : this.share(time!) > 1 - text.length / 110 ? 'end' : 'middle';
    return html`<text class="${kind}" x="${this.x(time!)}" y="${y}" text-anchor="${anchor}">${text}</text>`;
  }

  band(
    from: Date | string | number,
    to: Date | string | number,
    kind: string,
    y: number | string = 0,
    height: number | string = '100%',
  ): Html {
    const [start, end] = [from, to].map((time) => Math.min(1, Math.max(0, this.share(time)))) as [number, number];
    return html`<rect
      class="${kind}"
      x="${percent(start)}"
      width="${percent(end - start)}"
      y="${y}"
      height="${height}"
    />`;
  }

  mark(time: Date | string, y: number, tone: Tone, more?: Content): Html {
    return html`<svg class="mark ${tone}" x="${this.x(time)}" y="${y}">
      <circle class="target" r="12" />
      ${more}
      <use href="#${tone}" x="-8" y="-8" width="16" height="16" />
    </svg>`;
  }
}

function percent(share: number): string {
  return `${(100 * Math.min(1, Math.max(0, share))).toFixed(2)}%`;
}
