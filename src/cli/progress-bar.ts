import { SingleBar } from 'cli-progress';

/** Draws a bar on standard error while the work lasts, if that is a terminal. */
export async function withProgressBar<T>(
  label: string,
  work: (show: (done: number, total: number) => void) => T | Promise<T>,
): Promise<T> {
  const bar = new SingleBar({ format: `${label.padEnd(11)}[{bar}] {percentage}%`, clearOnComplete: true });
  bar.start(1, 0);
  try {
    return await work((done, total) => bar.update(done / Math.max(1, total)));
  } finally {
    bar.stop();
  }
}
