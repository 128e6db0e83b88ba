import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generate } from 'selfsigned';
import { tempFolder } from './cleanup.js';

/** A self-signed one for this host, which is trusted only by a process that is given `file` as a CA. */
export async function newCertificate() {
  const altNames = [
    { type: 2, value: 'localhost' },
    { type: 7, ip: '127.0.0.1' },
  ];
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'localhost' }], {
    keyType: 'ec',
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames }],
  });
  const file = join(tempFolder(), 'certificate.pem');
  writeFileSync(file, cert);
  return { cert, key, file };
}
