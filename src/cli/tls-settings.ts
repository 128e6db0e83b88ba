import type { TlsFiles } from '../http/certificate.js';
import { isLoopback } from '../protocol/urls.js';
import { Exit, ExitError } from './exit.js';

export interface TlsOptions {
  host: string;
  tlsCert?: string;
  tlsKey?: string;
  behindTlsProxy?: boolean;
}

/** Tokens cross a network in the clear only if someone has said that they do not. */
export function tlsFilesOf({ host, tlsCert, tlsKey, behindTlsProxy }: TlsOptions): TlsFiles | undefined {
  if (tlsCert !== undefined && tlsKey !== undefined) return { certFile: tlsCert, keyFile: tlsKey };
  if (tlsCert !== undefined || tlsKey !== undefined)
    throw new ExitError(Exit.usage, 'Give both --tls-cert and --tls-key, or neither.');
  if (isLoopback(host) || behindTlsProxy || isProxySetByVariable()) return undefined;
  throw new ExitError(
    Exit.usage,
    `--host ${host} reaches beyond this machine, and tokens would travel in the clear. Give --tls-cert and --tls-key, or --behind-tls-proxy if a proxy provides TLS.`,
  );
}

/** The option parser would take any value for yes, even "false". */
function isProxySetByVariable(): boolean {
  const value = process.env.SHADOWBIND_BEHIND_TLS_PROXY ?? 'false';
  if (!/^(true|false)$/i.test(value))
    throw new ExitError(Exit.usage, 'SHADOWBIND_BEHIND_TLS_PROXY must be true or false.');
  return value.toLowerCase() === 'true';
}
