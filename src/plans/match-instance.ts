import { type Choice, type Timeline, chooseInstance } from '../matching/choose-instance.js';
import { type Question, type Window, windowOf } from '../matching/window.js';
import type { Queries } from '../storage/database.js';
import { later } from '../time/durations.js';
import { type InstanceRow, timelineOf } from './instance-store.js';
import { phaseAt } from './stream-facts.js';
import type { StreamRow } from './stream-store.js';

export interface Match {
  window: Window;
  choice: Choice<InstanceRow>;
}

/** Which instance of a stream a question gets. Binds and jobs that follow another stream both ask here. */
export async function matchInstance(
  db: Queries,
  stream: StreamRow,
  question: Question,
  timeline = timelineOf(db, stream),
): Promise<Match> {
  const window = windowOf(question, phaseAt(stream, question.at));
  return { window, choice: await chooseInstance(question.at, window, timeline) };
}

/** The last run of a stream that has been deleted must not stand in for all the runs that would have followed. */
export function predatesRetirement(
  { retired_at }: Pick<StreamRow, 'retired_at'>,
  instance: InstanceRow,
  at: Date,
): boolean {
  return retired_at !== null && instance.scheduled_at < retired_at && retired_at <= at;
}

/** For a stream that follows itself: an instance is no candidate for its own question. */
export function without(timeline: Timeline<InstanceRow>, own: Date): Timeline<InstanceRow> {
  const skipping =
    (find: (time: Date) => Promise<InstanceRow | undefined>, step: number) =>
    async (time: Date): Promise<InstanceRow | undefined> => {
      const found = await find(time);
      return found && +found.scheduled_at === +own ? find(later(own, step)) : found;
    };
  return {
    ...timeline,
    latestAtOrBefore: skipping((time) => timeline.latestAtOrBefore(time), -1),
    earliestAtOrAfter: skipping((time) => timeline.earliestAtOrAfter(time), 1),
  };
}
