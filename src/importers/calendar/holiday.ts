export interface Holidays {
  /** Each date with what it is called. */
  dates: Map<string, string>;
  /** What was left out, and why. */
  notes: string[];
}
