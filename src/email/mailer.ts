import type { Transporter } from 'nodemailer';
import type { NodemailerError } from 'nodemailer/lib/errors';
import { encodeWord } from 'nodemailer/lib/mime-funcs';
import { foreignText } from '../protocol/exchange.js';
import type { Clock } from '../time/clock.js';
import { MINUTE, SECOND } from '../time/durations.js';
import { type Mailbox, domainOf } from '../protocol/addresses.js';
import type { SmtpServer } from './smtp-url.js';

export interface MailPolicy {
  server?: SmtpServer;
  connections: number;
  perMinute?: number;
}

export interface Letter {
  from: Mailbox;
  to: Mailbox;
  replyTo?: Mailbox;
  subject: string;
  text?: string;
  html?: string;
  priority?: string;
  messageId?: string;
  headers?: Record<string, string>;
}

/**
 * `refused` (5xx) and `deferred` (4xx) are about this recipient. `dropped` may be, as the connection broke while the
 * server is up. `down` may pass, and `unusable` needs a person: neither says anything about the recipient.
 */
export type Verdict =
  { result: 'sent' } | { result: 'refused' | 'deferred' | 'dropped' | 'down' | 'unusable'; error: string };

export const NO_SERVER =
  'No mail server is set. Start the service with SHADOWBIND_SMTP_URL, such as smtps://user:password@mail.example.com.';

/** Some mail servers refuse more. */
export const MESSAGES_A_CONNECTION = 100;

const CLOSING = 421;
const BAD_SEQUENCE = 503;
/** At RCPT TO, Postfix gives this for an address that it will not relay to, and takes the next. */
const RELAY_DEFERRED = 454;
/** Servers give these at any command, when they want a login or TLS first. */
const WANTS_LOGIN = [454, 530, 534, 535, 538];

/** This node's pooled connections to the mail server. */
export class Mailer {
  private transport: Promise<Transporter> | undefined;
  private nextTurn = -Infinity;

  constructor(
    readonly policy: MailPolicy,
    private readonly clock: Clock,
  ) {}

  /** Takes a place under the rate limit, and returns how long to wait for it. */
  takeTurn(): number {
    if (this.policy.perMinute === undefined) return 0;
    const now = +this.clock.now();
    const turn = Math.max(now, this.nextTurn);
    this.nextTurn = turn + MINUTE / this.policy.perMinute;
    return turn - now;
  }

  async send(letter: Letter, signal: AbortSignal): Promise<Verdict> {
    const { server } = this.policy;
    if (!server) return { result: 'unusable', error: NO_SERVER };
    const transport = await (this.transport ??= this.open(server));
    // A mail program would decode what merely looks encoded, and show other words than were given.
    const subject = letter.subject.includes('=?') ? encodeWord(letter.subject, 'B', 52) : letter.subject;
    try {
      await transport.sendMail({ ...letter, subject, signal });
      return { result: 'sent' };
    } catch (thrown) {
      const { command, response, responseCode = 0, message } = thrown as NodemailerError;
      const isAboutMessage =
        (command === 'RCPT TO' && responseCode === RELAY_DEFERRED) ||
        ((command === 'RCPT TO' || command === 'DATA') &&
          ![CLOSING, BAD_SEQUENCE, ...WANTS_LOGIN].includes(responseCode));
      if (isAboutMessage && responseCode >= 400)
        return { result: responseCode >= 500 ? 'refused' : 'deferred', error: foreignText(response ?? message) };

      const { isDistrusted, error } = faultOf(server, thrown as NodemailerError);
      if (isDistrusted || (responseCode >= 500 && responseCode !== BAD_SEQUENCE)) return { result: 'unusable', error };
      const isUp = responseCode === 0 && !signal.aborted && (await transport.verify().catch(() => false));
      return { result: isUp ? 'dropped' : 'down', error };
    }
  }

  /** Connects and logs in, and sends nothing. Returns what is wrong, if anything is. */
  async probe(server: SmtpServer): Promise<string | undefined> {
    try {
      await (await (this.transport ??= this.open(server))).verify();
      return undefined;
    } catch (thrown) {
      return faultOf(server, thrown as NodemailerError).error;
    }
  }

  async close(): Promise<void> {
    (await this.transport)?.close();
  }

  private async open(server: SmtpServer): Promise<Transporter> {
    // Loaded late, so that a service which sends no mail does not pay for it.
    const { createTransport } = await import('nodemailer');
    return createTransport({
      ...server,
      pool: true,
      maxConnections: this.policy.connections,
      maxMessages: MESSAGES_A_CONNECTION,
      connectionTimeout: 20 * SECOND,
      socketTimeout: 2 * MINUTE,
      idleTimeout: 30 * SECOND,
      disableFileAccess: true,
      disableUrlAccess: true,
    });
  }
}

const TLS_ADVICE =
  ' Check that it is smtps:// for port 465 and smtp:// for others, and name a private CA in NODE_EXTRA_CA_CERTS.';

function faultOf(
  { host, port }: SmtpServer,
  { code, message }: NodemailerError,
): { isDistrusted: boolean; error: string } {
  const isDistrusted = code === 'ETLS' || /certificate|SSL routines/i.test(message);
  return {
    isDistrusted,
    error: `The mail server ${host}:${port}: ${foreignText(message)}${isDistrusted ? TLS_ADVICE : ''}`,
  };
}

export function messageIdOf(unique: string, { address }: Mailbox): string {
  return `<${unique}@${domainOf(address)}>`;
}
