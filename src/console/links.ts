import type { StreamName } from '../names.js';

export type Values = Record<string, string | undefined>;

/** A path in which each name is one segment, whatever it holds. */
export function path(parts: TemplateStringsArray, ...names: (string | number)[]): string {
  return parts.reduce((text, part, i) => text + encodeURIComponent(names[i - 1]!) + part);
}

/** Empty values are left out. */
export function withQuery(base: string, values: Values): string {
  const query = new URLSearchParams(
    Object.entries(values).filter((entry): entry is [string, string] => Boolean(entry[1])),
  ).toString();
  return query ? `${base}?${query}` : base;
}

export function streamPath({ workstation, stream }: StreamName): string {
  return path`/plan/${workstation}/${stream}`;
}
