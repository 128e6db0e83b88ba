import { createReadStream } from 'node:fs';
import { Refusal, errorCode, messageOf } from '../errors.js';

export interface SourceFile {
  /** As the user named it. */
  name: string;
  text: string;
}

const MAX_MIB = 64;

const READ_FAULTS: Record<string, string> = {
  ENOENT: 'There is no such file.',
  EISDIR: 'This is a folder. Name the files in it.',
  EACCES: 'This user may not read it.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'This is not UTF-8 text. Save it as UTF-8.',
};

/** `-` is standard input. */
export async function readSourceFile(path: string): Promise<SourceFile> {
  const bytes = await readSourceBytes(path, MAX_MIB);
  try {
    return { name: nameOf(path), text: new TextDecoder('utf-8', { fatal: true }).decode(bytes) };
  } catch (error) {
    throw unreadable(path, error);
  }
}

export async function readSourceBytes(path: string, maxMib: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (path === '-' ? process.stdin : createReadStream(path)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > maxMib * 1024 * 1024)
        throw new Error(`This is larger than ${maxMib} MiB. Split it.`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw unreadable(path, error);
  }
}

function nameOf(path: string): string {
  return path === '-' ? 'stdin' : path;
}

function unreadable(path: string, error: unknown): Refusal {
  return new Refusal('invalid', `${nameOf(path)}: ${READ_FAULTS[errorCode(error) ?? ''] ?? messageOf(error)}`);
}
