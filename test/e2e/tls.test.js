import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { expect } from 'chai';
import { newAuthority } from '../support/certificate.js';
import { Host } from '../support/command-line.js';
import { eventually } from '../support/eventually.js';

const flagsFor = ({ certFile, keyFile }) => ['--tls-cert', certFile, '--tls-key', keyFile];

describe('TLS', () => {
  let ca;
  beforeEach(async () => (ca = await newAuthority()));

  it('carries commands, requests and notifications between two engines under a private CA', async () => {
    const start = async (name) => new Host({ NODE_EXTRA_CA_CERTS: ca.file }).serve(...flagsFor(await ca.issue(name)));
    const [finance, payroll] = [await start('finance'), await start('payroll')];
    expect(finance.api.url).to.match(/^https:/);
    const distrusting = await finance.start(['plan'], { env: { NODE_EXTRA_CA_CERTS: '' } }).ended;
    expect([distrusting.code, /name its CA in NODE_EXTRA_CA_CERTS/.test(distrusting.stderr)]).to.deep.equal([5, true]);

    const pairing = (await finance.run('engine', 'add', 'payroll', payroll.api.url)).stdout;
    expect((await payroll.json('remote', 'add', 'finance', payroll.write('pairing', pairing))).ok).to.equal(true);
    const shadow = {
      remote: 'finance',
      workstation: 'WS',
      stream: 'S',
      job: 'JOB',
      criteria: { type: 'closest-preceding' },
    };
    for (const [host, job] of [
      [finance, { name: 'JOB' }],
      [payroll, { name: 'JOB', shadow }],
    ]) {
      const streams = [{ workstation: 'WS', stream: 'S', timeZone: 'UTC', jobs: [job] }];
      await host.json('apply', host.write('streams.json', JSON.stringify({ streams })));
      await host.json('instances', 'add', 'WS', 'S', '--at', 'now');
    }
    await eventually(async () => (await finance.json('outbox', 'list', '--state', 'delivered')).length === 1);
  });

  it('takes a renewed certificate on SIGHUP, and keeps the old one if the new is broken', async function () {
    if (process.platform === 'win32') this.skip();
    const [first, second] = [await ca.issue('first'), await ca.issue('second')];
    const { api, service } = await new Host().serve(...flagsFor(first));
    const served = async () => {
      const socket = connect({ host: '127.0.0.1', port: new URL(api.url).port, ca: readFileSync(ca.file) });
      await once(socket, 'secureConnect');
      const name = socket.getPeerCertificate().subject.CN;
      socket.destroy();
      return name;
    };
    writeFileSync(first.certFile, 'half a file');
    service.child.kill('SIGHUP');
    await service.says(/the old certificate stays/);
    expect(await served()).to.equal('first');
    for (const file of ['certFile', 'keyFile']) copyFileSync(second[file], first[file]);
    service.child.kill('SIGHUP');
    await service.says(/read the certificate again/);
    expect(await served()).to.equal('second');
  });

  it('is needed beyond loopback unless a proxy is said to provide it, and its files are checked', async () => {
    const [own, other] = [await ca.issue('own'), await ca.issue('other')];
    const everywhere = ['--host', '0.0.0.0'];
    for (const [pattern, args, env] of [
      [/in the clear.*--behind-tls-proxy/, everywhere],
      [/in the clear/, everywhere, { SHADOWBIND_BEHIND_TLS_PROXY: 'false' }],
      [/must be true or false/, everywhere, { SHADOWBIND_BEHIND_TLS_PROXY: 'no' }],
      [/Give both/, ['--tls-cert', own.certFile]],
      [/Cannot use --tls-cert.*no such file/, flagsFor({ ...own, keyFile: 'missing.key' })],
      [/Cannot use --tls-cert.*mismatch/, flagsFor({ ...own, keyFile: other.keyFile })],
      [/not for localhost.*--public-url/, ['--host', 'localhost', ...flagsFor(own)]],
    ]) {
      const { code, stderr } = await new Host().start(['serve', '--port', '0', ...args], { env }).ended;
      expect(stderr).to.match(pattern);
      expect(code).to.equal(2);
    }
    const proxied = await new Host({ SHADOWBIND_BEHIND_TLS_PROXY: 'true' }).serve(...everywhere);
    expect((await proxied.json('plan')).mode).to.equal('auto');
  });
});
