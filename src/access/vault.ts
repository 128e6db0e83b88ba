import { createCipheriv, createDecipheriv, randomBytes, scryptSync } from 'node:crypto';
import { Refusal } from '../errors.js';
import type { Database, Queries } from '../storage/database.js';
import { deleteSetting, insertSetting, readSetting } from './setting-store.js';

const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;
const KEY_CHECK = 'secret-key-check';

/** Encrypts the secrets that the service must be able to read back. */
export class Vault {
  private constructor(private readonly key: Buffer) {}

  /** Refuses a key other than the one that the database was written with, unless that one is given up. */
  static open(database: Database, secretKey: string, giveUpOldKey: boolean): Promise<Vault> {
    return database.transaction(async ({ db }) => {
      if (giveUpOldKey) await deleteSetting(db, KEY_CHECK);
      const [salt = randomBytes(16).toString('base64'), check] = (await readSetting(db, KEY_CHECK))?.split(' ') ?? [];
      const vault = new Vault(scryptSync(secretKey, salt, 32));
      // Of two nodes that start together one inserts this, and the other then runs again and finds it.
      if (check === undefined) await insertSetting(db, KEY_CHECK, `${salt} ${vault.seal('check')}`);
      else if (vault.unseal(check) === undefined) {
        throw new Refusal(
          'conflict',
          'The secret key is not the one that this database was written with. Restore SHADOWBIND_SECRET_KEY or the file secret.key. If it is lost, start once with --new-secret-key and pair all engines again.',
        );
      }
      return vault;
    });
  }

  /** Whether a service with one of these keys could start. It changes nothing. */
  static async opensWith(db: Queries, keys: (string | undefined)[]): Promise<boolean> {
    const [salt = '', check] = (await readSetting(db, KEY_CHECK))?.split(' ') ?? [];
    if (check === undefined) return true;
    return keys.some((key) => key !== undefined && new Vault(scryptSync(key, salt, 32)).unseal(check) !== undefined);
  }

  seal(secret: string): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER, this.key, iv);
    return Buffer.concat([iv, cipher.update(secret, 'utf8'), cipher.final(), cipher.getAuthTag()]).toString('base64');
  }

  /** Gives nothing for a secret that was sealed with another key. */
  unseal(sealed: string): string | undefined {
    const bytes = Buffer.from(sealed, 'base64');
    try {
      const decipher = createDecipheriv(CIPHER, this.key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    } catch {
      return undefined;
    }
  }
}
