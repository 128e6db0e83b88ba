import { hostname } from 'node:os';
import type { EmailPolicy } from '../email/email.js';
import { checkWithin } from '../errors.js';
import { MINUTE } from '../time/durations.js';
import { Exit, ExitError } from './exit.js';

export interface MailOptions {
  smtpConnections: number;
  smtpPerMinute?: number;
  mailFrom?: string;
  alertTo?: string;
  alertEvery: number;
}

export const DEFAULT_EMAIL: EmailPolicy = {
  connections: 5,
  from: { name: 'shadowbind', address: `shadowbind@${hostname()}` },
  alerts: { to: [], everyMs: 15 * MINUTE },
};

export async function emailPolicyOf(options: MailOptions, url: string | undefined): Promise<EmailPolicy> {
  const [{ requireMailbox }, { readSmtpUrl }] = await Promise.all([
    import('../protocol/addresses.js'),
    import('../email/smtp-url.js'),
  ]);
  const { mailFrom, alertTo = '' } = options;
  const to = alertTo
    .split(/[,;]/)
    .filter((text) => text.trim() !== '')
    .map((text) => checkWithin(['--alert-to'], () => requireMailbox(text)).address);
  if (to.length > 0 && url === undefined)
    throw new ExitError(Exit.usage, '--alert-to needs a mail server. Set SHADOWBIND_SMTP_URL.');
  return {
    server: url === undefined ? undefined : checkWithin(['SHADOWBIND_SMTP_URL'], () => readSmtpUrl(url)),
    connections: options.smtpConnections,
    perMinute: options.smtpPerMinute,
    from: mailFrom === undefined ? DEFAULT_EMAIL.from : checkWithin(['--mail-from'], () => requireMailbox(mailFrom)),
    alerts: { to: [...new Set(to)], everyMs: options.alertEvery },
  };
}
