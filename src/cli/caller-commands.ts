import { type Command, InvalidArgumentError } from 'commander';
import { foldName } from '../names.js';
import type { ApiClient } from '../protocol/api-client.js';
import { apiPath } from '../protocol/urls.js';
import type { Caller, Credentials } from '../schema-types.js';
import { DAY, SECOND } from '../time/durations.js';
import { durationArgument } from './arguments.js';
import { type ClientOptions, clientCommand, connect } from './connection.js';
import { addDelete } from './delete-command.js';
import { Exit, ExitError } from './exit.js';
import { type Cell, show, showTable, time, warn } from './output.js';

type Kind = 'token' | 'engine';

export interface GrantOptions extends ClientOptions {
  workstation?: string[];
  replace?: boolean;
}

export function addGrantOptions(command: Command): Command {
  return command
    .option(
      '--workstation <name>',
      'limit it to this workstation; may be repeated',
      (name: string, names: string[] = []) => [...names, name],
    )
    .option('--replace', 'replace one of that name, whose credentials then stop working');
}

/** Refuses to cut off a caller that is in use because a command was repeated. */
export async function grant(
  client: ApiClient,
  kind: Kind,
  name: string,
  body: object,
  options: GrantOptions,
): Promise<Credentials> {
  if (
    !options.replace &&
    (await client.list<Caller>(`/v1/${kind}s`)).some((caller) => foldName(caller.name) === foldName(name))
  ) {
    throw new ExitError(Exit.usage, `The ${kind} "${name}" exists already. Choose another name, or pass --replace.`);
  }
  return client.call('PUT', apiPath`/v1/${kind}s/${name}`, { body: { ...body, workstations: options.workstation } });
}

/** The subcommands that tokens and engines share. */
export function addCallerCommands(
  parent: Command,
  kind: Kind,
  cells: Record<string, (caller: Caller) => Cell>,
  showIssued: (options: ClientOptions, issued: Credentials) => void,
): void {
  clientCommand(parent, 'list', `list ${kind}s`, true).action(async (options: ClientOptions) => {
    showTable(
      options,
      await connect(options).list<Caller>(`/v1/${kind}s`),
      `There are no ${kind}s. Add one with \`shadowbind ${kind} add\`.`,
      {
        NAME: (caller) => caller.name,
        ...cells,
        WORKSTATIONS: (caller) => caller.workstations?.join(', ') ?? 'all',
        'OVERLAP ENDS': (caller) => time(caller.overlapEndsAt),
      },
    );
  });

  clientCommand(parent, 'rotate <name>', 'issue new credentials; the old ones stop working at once')
    .option('--overlap <duration>', 'let the old ones work for this long, up to 30d', overlapArgument)
    .action(async (name: string, options: ClientOptions & { overlap?: number }) => {
      const body = { overlapSeconds: options.overlap };
      const issued = await connect(options).call<Credentials>('POST', apiPath`/v1/${kind}s/${name}/rotate`, { body });
      showIssued(options, issued);
      if (issued.overlapEndsAt && !options.json) warn(`The old credentials work until ${time(issued.overlapEndsAt)}.`);
    });

  clientCommand(parent, 'end-overlap <name>', 'make the credentials from before a rotation stop working now').action(
    async (name: string, options: ClientOptions) => {
      const caller = await connect(options).call<Caller>('POST', apiPath`/v1/${kind}s/${name}/end-overlap`);
      show(options, caller, () => `Only the newest credentials of "${caller.name}" work now.`);
    },
  );

  addDelete(parent, kind, kind === 'token' ? 'revoke a token' : 'delete an engine with its binds');
}

function overlapArgument(text: string): number {
  const ms = durationArgument(text);
  if (ms > 30 * DAY) throw new InvalidArgumentError('Give at most 30d.');
  return Math.ceil(ms / SECOND);
}
