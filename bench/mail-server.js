// Counts messages and drops them.
import { SMTPServer } from 'smtp-server';

const figures = (globalThis.figures = { received: 0 });
const socket = new SMTPServer({
  disabledCommands: ['AUTH', 'STARTTLS'],
  disableReverseLookup: true,
  onData: (stream, _, done) =>
    stream.resume().on('end', () => {
      figures.received += 1;
      done();
    }),
})
  .on('error', () => {})
  .listen(0, '127.0.0.1', () => console.log(`smtp://127.0.0.1:${socket.address().port}`));
