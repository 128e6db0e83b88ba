import { expect } from 'chai';
import { newAuthority } from '../support/certificate.js';
import { Host } from '../support/command-line.js';

describe('shadowbind doctor', () => {
  it('exits 0 for warnings and 1 for a problem, and says what to do', async () => {
    const ca = await newAuthority();
    const { certFile, keyFile } = await ca.issue('own', { notAfterDate: new Date(Date.now() + 86_400_000) });
    const host = new Host({ NODE_EXTRA_CA_CERTS: ca.file });
    await host.serve('--plan', 'manual', '--tls-cert', certFile, '--tls-key', keyFile);
    const unplanned = await host.run('doctor');
    expect(unplanned.stdout).to.match(/PROBLEM +plan +There is no plan.*\n +Run `shadowbind plan extend`/);

    await host.json('plan', 'extend');
    const planned = await host.run('doctor');
    expect(planned.stdout).to.match(/WARNING +expiry +The certificate is valid until/);
    expect(planned.stdout).to.match(/ok +clock/);
    expect((await host.run('audit')).stdout).to.match(/admin +api +done +POST \/v1\/plan\/extend\n$/);

    await host.stop();
    const down = await host.run('doctor');
    expect(down.stdout).to.match(/PROBLEM +service .*\n +Start it/);
    expect([unplanned.code, planned.code, down.code]).to.deep.equal([1, 0, 1]);
  });
});
