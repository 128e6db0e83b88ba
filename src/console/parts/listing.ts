import { foldName } from '../../names.js';
import type { PageQuery } from '../../schema-types.js';
import { type Page, mapPage, readPageById } from '../../storage/pages.js';
import { type Content, type Html, attributes, html } from '../html.js';
import type { RouteName, Visit } from '../visit.js';
import { empty, link } from './blocks.js';

export const PAGE_SIZE = 25;

const SEARCH_STEP = 500;
const SEARCH_REACH = 10_000;

export type Read<T> = (query: PageQuery) => Promise<Page<T>>;

export interface Source<T> {
  read: Read<T>;
  /** What a search looks in. */
  words(item: T): unknown[];
  /** A filter that no index serves. */
  keep?: (item: T) => boolean;
  /** How many items one request may look through, where each is costly. */
  reach?: number;
  /** Sets a second list's query parameters apart from the first's. */
  prefix?: string;
}

export interface Listing<T> extends Page<T> {
  prefix: string;
}

export function fromRoute<T>(visit: Visit, route: RouteName, query: object = {}): Read<T> {
  return (page) => visit.call(route, { query: { ...query, ...page } });
}

/** Every word of the search must be somewhere, in any letter case. */
export function matcher(search: string | undefined): (words: unknown[]) => boolean {
  const wanted = foldName(search ?? '')
    .split(/\s+/)
    .filter(Boolean);
  return (words) => {
    const text = wanted.length > 0 ? foldName(words.join('\n')) : '';
    return wanted.every((word) => text.includes(word));
  };
}

/** The page that the visit asks for. A search reads a bounded stretch, and its cursor goes on from there. */
export async function readListing<T>(visit: Visit, source: Source<T>): Promise<Listing<T>> {
  const { prefix = '', reach = SEARCH_REACH, keep } = source;
  const search = visit.query[`${prefix}search`];
  let cursor = visit.query[`${prefix}cursor`];
  if (search === undefined && !keep) return { ...(await source.read({ cursor, limit: PAGE_SIZE })), prefix };

  const matches = matcher(search);
  const items: T[] = [];
  for (let seen = 0, limit = 2 * PAGE_SIZE; seen < reach; seen += limit, limit = Math.min(SEARCH_STEP, reach - seen)) {
    const page = await source.read({ cursor, limit });
    for (const [i, item] of page.items.entries()) {
      if (keep?.(item) === false || !matches(source.words(item))) continue;
      // Only the source can make a cursor, so it is asked for a page that ends here.
      if (items.push(item) === PAGE_SIZE)
        return { items, next: (await source.read({ cursor, limit: i + 1 })).next, prefix };
    }
    if (page.next === null) return { items, next: null, prefix };
    cursor = page.next;
  }
  return { items, next: cursor ?? null, prefix };
}

export interface ListParts {
  /** What can be searched for. */
  search: string;
  /** What to do when there is nothing. */
  none: Content;
  /** Each filter's query parameter, label, and the labels of its values. */
  filters?: [name: string, label: string, options: Record<string, string>][];
}

/** Search and filters, the items or why there are none, and the way to the next page. */
export function listing<T>(
  visit: Visit,
  { items, next, prefix }: Listing<T>,
  parts: ListParts,
  body: (items: T[]) => Content,
): Html {
  const [search, cursor] = [`${prefix}search`, `${prefix}cursor`];
  const { query } = visit;
  const filters = parts.filters ?? [];
  const own = [search, cursor, ...filters.map(([name]) => name)];
  const narrowed = own.filter((name) => query[name] !== undefined);
  const whyNone = next
    ? 'Nothing matches in this stretch, but there is more to look through.'
    : narrowed.length > 0
      ? html`Nothing matches.
        ${link(visit.url(Object.fromEntries(own.map((name) => [name, undefined]))), 'Clear the search and filters')}`
      : parts.none;
  const kept = Object.entries(query).filter(([name]) => !own.includes(name));
  return html`<form
      class="filters"
      role="search"
      aria-label="${parts.search}"
      action="${visit.path}"
      data-key="${search}"
    >
      ${kept.map(([name, value]) => html`<input type="hidden" name="${name}" value="${value}" />`)}
      <input
        type="search"
        name="${search}"
        value="${query[search]}"
        placeholder="${parts.search}"
        aria-label="${parts.search}"
      />
      ${filters.map(
        ([name, label, options]) =>
          html`<select name="${name}" aria-label="${label}">
            ${Object.entries(options).map(([value, text]) => html`<option ${attributes({ value, selected: value === query[name] })}>${text}</option>`)}
          </select>`,
      )}
      <button>Search</button>
    </form>
    ${items.length > 0 ? body(items) : empty(whyNone)}
    ${
      (next ?? query[cursor]) &&
      html`<div class="pager">
        ${query[cursor] && link(visit.url({ [cursor]: undefined }), 'First page', 'button')}
        ${next && link(visit.url({ [cursor]: next }), items.length < PAGE_SIZE ? 'Search further' : 'Next page', 'button')}
      </div>`
    }`;
}

/** The options of a filter whose values are their own labels. */
export function anyOf(label: string, values: readonly string[]): Record<string, string> {
  return { '': label, ...Object.fromEntries(values.map((value) => [value, value])) };
}

/** For what is in memory already. */
export function fromArray<T>(items: readonly T[]): Read<T> {
  return async (query) => {
    const page = await readPageById(query, (after, count) =>
      Promise.resolve(items.slice(after, after + count).map((item, i) => ({ id: after + i + 1, item }))),
    );
    return mapPage(page, ({ item }) => item);
  };
}
