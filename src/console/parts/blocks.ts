import { type Content, type Html, attributes, html } from '../html.js';

export function card(title: Content, body: Content, aside?: Content, id?: string): Html {
  return html`<section class="card" ${attributes({ id })}>
    <header>
      <h2>${title}</h2>
      <div class="tools">${aside}</div>
    </header>
    ${body}
  </section>`;
}

export function padded(content: Content): Html {
  return html`<div class="padded">${content}</div>`;
}

export function empty(content: Content): Html {
  return html`<p class="empty">${content}</p>`;
}

/** A fact with no value is left out. */
export function facts(given: Record<string, Content>): Html {
  const known = Object.entries(given).filter(([, value]) => value || value === 0);
  return html`<dl class="facts">
    ${known.map(
      ([name, value]) =>
        html`<div>
          <dt>${name}</dt>
          <dd>${value}</dd>
        </div>`,
    )}
  </dl>`;
}

/** A column that is `false` is left out. One named `Actions` has no visible heading. */
export function table<T>(
  rows: readonly T[],
  columns: Record<string, ((row: T) => Content) | false>,
  idOf?: (row: T) => string,
): Html {
  const shown = Object.entries(columns).flatMap(([name, cell]) => (cell ? [{ name, cell }] : []));
  return html`<table>
    <thead>
      <tr>
        ${shown.map(({ name }) => html`<th scope="col" data-label="${name}"><span>${name}</span></th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (row) =>
          html`<tr ${attributes({ id: idOf?.(row) })}>
            ${shown.map(({ name, cell }) => html`<td data-label="${name}"><div>${cell(row)}</div></td>`)}
          </tr>`,
      )}
    </tbody>
  </table>`;
}

export function link(href: string, label: Content, kind?: 'button' | 'button primary' | 'name'): Html {
  return html`<a ${attributes({ href, class: kind })}>${label}</a>`;
}

export function small(content: Content): Content {
  return content && html`<small>${content}</small>`;
}

/** Focusable, so that a keyboard can scroll it. */
export function code(text: string): Html {
  return html`<pre tabindex="0"><code>${text}</code></pre>`;
}

export function progressBar(value: number, max: number, label: string): Html {
  return html`<progress value="${value}" max="${max}" aria-label="${label}"></progress>`;
}

export function counted(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? one : many}`;
}

export function joined(items: Content[], separator = ', '): Content {
  return items.map((item, i) => [i > 0 && separator, item]);
}
