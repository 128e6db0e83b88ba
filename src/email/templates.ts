import { Liquid, type Template } from 'liquidjs';
import { headerKey } from '../csv/read-csv.js';
import { InvalidField, checkWithin, messageOf } from '../errors.js';
import { didYouMean, nearest } from '../names.js';
import type { EmailConfig, InputValue } from '../schema-types.js';
import { SECOND } from '../time/durations.js';
import { type Mailbox, requireMailbox } from '../protocol/addresses.js';
import type { Letter } from './mailer.js';

export type Compose = (recipient: { address: string; cells: string }) => Letter;

const FIELDS = ['toName', 'subject', 'text', 'html'] as const;
type Field = (typeof FIELDS)[number];

function liquid(outputEscape?: 'escape'): Liquid {
  const engine = new Liquid({
    outputEscape,
    strictFilters: true,
    // An empty cell counts as false.
    jsTruthy: true,
    timezoneOffset: 0,
    locale: 'en-US',
    renderLimit: SECOND,
    memoryLimit: 50_000_000,
  });
  // These would read the server's files.
  for (const tag of ['include', 'render', 'layout']) delete engine.tags[tag];
  return engine;
}

const [PLAIN, MARKUP] = [liquid(), liquid('escape')];

/** The parts of a message, parsed. Its errors name the config's field. */
export class Templates {
  private readonly parsed = new Map<Field, Template[]>();
  private readonly placeholders: { name: string; field: Field }[] = [];
  private readonly from: Mailbox;
  private readonly replyTo: Mailbox | undefined;

  constructor(private readonly config: EmailConfig) {
    const { from, replyTo, text, html } = config;
    this.from = checkWithin(['from'], () => requireMailbox(from));
    this.replyTo = replyTo === undefined ? undefined : checkWithin(['replyTo'], () => requireMailbox(replyTo));
    if (text === undefined && html === undefined) throw new InvalidField(['text'], 'Give text, html or both.');
    for (const field of FIELDS) if (config[field] !== undefined) this.parse(field, config[field]);
  }

  /** Refuses a placeholder that is neither a column nor an input, in whichever branch it stands. */
  forColumns(columns: string[], inputs: Record<string, InputValue | null>): Compose {
    const keys = columns.map(headerKey);
    const sources = this.placeholders.map(({ name, field }) => {
      const column = keys.indexOf(headerKey(name));
      if (column >= 0 || Object.hasOwn(inputs, name)) return { name, column };
      const known = [...columns.filter(Boolean), ...Object.keys(inputs)];
      throw new InvalidField(
        [field],
        `{{ ${name} }} is neither a column of the recipients nor an input.${didYouMean(nearest(name, known)) || ` There are ${known.join(', ')}.`}`,
      );
    });
    const nameColumn = keys.indexOf('name');
    return ({ address, cells: json }) => {
      const cells = JSON.parse(json) as string[];
      const scope = Object.fromEntries(sources.map(({ name, column }) => [name, cells[column] ?? inputs[name]]));
      const render = (field: Field): string | undefined =>
        this.parsed.has(field) ? (engineFor(field).renderSync(this.parsed.get(field)!, scope) as string) : undefined;
      return {
        from: this.from,
        replyTo: this.replyTo,
        priority: this.config.priority,
        to: { name: oneLine(render('toName') ?? cells[nameColumn] ?? ''), address },
        subject: oneLine(render('subject')!),
        text: render('text'),
        html: render('html'),
      };
    };
  }

  private parse(field: Field, source: string): void {
    // People write a column's name as its header has it.
    const quoted = source.replace(/\{\{\s*([\p{L}\p{N}_-]+(?: [\p{L}\p{N}_-]+)+)\s*(?=\}\}|\|)/gu, '{{ ["$1"] ');
    try {
      const templates = engineFor(field).parse(quoted);
      for (const [name, part, ...rest] of engineFor(field).globalVariableSegmentsSync(templates)) {
        if (typeof name !== 'string' || (part !== undefined && part !== 'size'))
          throw new Error(`a column has no parts, as in ${[name, part, ...rest].join('.')}`);
        this.placeholders.push({ name, field });
      }
      this.parsed.set(field, templates);
    } catch (error) {
      throw new InvalidField([field], `This is not a valid template: ${messageOf(error)}`);
    }
  }
}

function engineFor(field: Field): Liquid {
  return field === 'html' ? MARKUP : PLAIN;
}

function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, ' ').trim();
}
