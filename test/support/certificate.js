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

/** A private CA, whose certificate is in `file`, and certificates of its making for this host. */
export async function newAuthority() {
  const folder = tempFolder();
  const save = (name, text) => (writeFileSync(join(folder, name), text), join(folder, name));
  const make = (value, more) =>
    generate([{ name: 'commonName', value }], { keyType: 'ec', algorithm: 'sha256', ...more });
  const root = await make('Test CA', { extensions: [{ name: 'basicConstraints', cA: true }] });
  return {
    file: save('ca.pem', root.cert),
    async issue(name, more) {
      const { cert, private: key } = await make(name, {
        ca: { key: root.private, cert: root.cert },
        extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
        ...more,
      });
      return { certFile: save(`${name}.pem`, cert), keyFile: save(`${name}.key`, key) };
    },
  };
}
