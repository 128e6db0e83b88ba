import { readFileSync, readdirSync } from 'node:fs';
import { expect } from 'chai';

const read = (file) => readFileSync(`schemas/${file}`, 'utf8');
const fieldsOf = (file) => Object.keys(JSON.parse(read(file)).properties);

describe('a schema that repeats the fields of a definition', () => {
  it('has them all, so that a file takes what a PUT takes', () => {
    const pairs = readdirSync('schemas').flatMap((file) =>
      [...new Set(read(file).match(/[\w-]+-definition\.json(?=#\/properties)/g))].map((source) => [file, source]),
    );
    // A recurrence borrows only the run cycles.
    const copies = pairs.filter(([file]) => file !== 'recurrence.json');
    expect(copies).to.deep.include(['named-stream.json', 'stream-definition.json']);
    for (const [file, source] of copies) expect(fieldsOf(file), file).to.include.members(fieldsOf(source));
  });
});
