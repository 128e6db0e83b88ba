import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:tls';
import { expect } from 'chai';
import { newAuthority } from '../support/certificate.js';
import { Host } from '../support/command-line.js';
import { eventually } from '../support/eventually.js';

const flagsFor = ({ certFile, keyFile }) => ['--tls-cert', certFile, '--tls-key', keyFile];

const EXPIRED = { notBeforeDate: new Date('2020-01-01'), notAfterDate: new Date('2021-01-01') };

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

  it('takes a renewed certificate on SIGHUP, and keeps the old one if the new would not work', async function () {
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
    const renew = (next, pattern) => {
      for (const file of ['certFile', 'keyFile']) copyFileSync(next[file], first[file]);
      service.child.kill('SIGHUP');
      return service.says(pattern);
    };
    const elsewhere = [{ name: 'subjectAltName', altNames: [{ type: 2, value: 'other.example' }] }];
    await renew(await ca.issue('other', { extensions: elsewhere }), /not for 127.0.0.1.*old certificate stays/);
    await renew(await ca.issue('expired', EXPIRED), /and not now.*old certificate stays/);
    expect(await served()).to.equal('first');
    await renew(second, /read the certificate again/);
    expect(await served()).to.equal('second');
  });

  it('is named as the cause, by the log and the doctor, if the certificate has expired', async () => {
    const host = await new Host({ NODE_EXTRA_CA_CERTS: ca.file }).serve(...flagsFor(await ca.issue('old', EXPIRED)));
    expect((await host.run('doctor')).stdout).to.match(/certificate has expired\n +It runs, but.*SIGHUP/);
    expect(host.service.stderr).to.match(/the certificate has expired/);
  });

  it('is needed beyond loopback unless a proxy is said to provide it, and its files are checked', async () => {
    const [own, other] = [await ca.issue('own'), await ca.issue('other')];
    const everywhere = ['--host', '0.0.0.0'];
    for (const [pattern, args, env] of [
      [/in the clear.*--behind-tls-proxy/, everywhere],
      [/in the clear/, everywhere, { SHADOWBIND_BEHIND_TLS_PROXY: 'false' }],
      [/must be true or false/, everywhere, { SHADOWBIND_BEHIND_TLS_PROXY: 'no' }],
      [/proxy's address in --public-url/, [...everywhere, '--behind-tls-proxy']],
      [/Give both/, ['--tls-cert', own.certFile]],
      [/Cannot use --tls-cert.*no such file/, flagsFor({ ...own, keyFile: 'missing.key' })],
      [/Cannot use --tls-cert.*mismatch/, flagsFor({ ...own, keyFile: other.keyFile })],
      [/not for localhost.*--public-url/, ['--host', 'localhost', ...flagsFor(own)]],
    ]) {
      const { code, stderr } = await new Host().start(['serve', '--port', '0', ...args], { env }).ended;
      expect(stderr).to.match(pattern);
      expect(code).to.equal(2);
    }
    const proxied = await new Host({ SHADOWBIND_BEHIND_TLS_PROXY: 'true' }).serve(
      ...everywhere,
      '--public-url',
      'https://proxy.example',
    );
    expect((await proxied.json('plan')).mode).to.equal('auto');
  });
});
