import {
  type Carrier,
  type Courier,
  type OutboxMessage,
  type Outcome,
  asList,
  listFailed,
  notSent,
  outcomeOf,
  parseDestination,
} from '../outbox/courier.js';
import { splitAnswer } from '../protocol/batches.js';
import { type HttpAnswer, type NoAnswer, describeFailure } from '../protocol/exchange.js';
import type { BindRequest } from '../schema-types.js';
import type { Database } from '../storage/database.js';
import { findAttempt, noteRequestTrouble } from './attempt-store.js';
import type { Attempts } from './attempts.js';
import { type RemoteLink, bindIn, isGone, isRefusal } from './remote-link.js';
import { findRemoteById } from './remote-store.js';
import { isOpenAtRemote } from './shadow-status.js';

/** Carries bind requests to remotes, and deletions of binds, which have no body. */
export function requestCourier(database: Database, link: RemoteLink, attempts: Attempts): Courier {
  const shadowJobIdOf = ({ body }: OutboxMessage): string => (JSON.parse(body!) as BindRequest).shadowJobId;

  function failAttempt(message: OutboxMessage, ending: 'refused' | 'undeliverable', detail: string): Promise<void> {
    return database.transaction(async (tx) => {
      const open = await attempts.lockOpen(
        tx,
        parseDestination(message.destination).receiverId,
        shadowJobIdOf(message),
      );
      if (open) await attempts.fail(tx, open, ending, detail);
    });
  }

  async function requestAnswered(
    remoteId: number,
    message: OutboxMessage,
    answer: HttpAnswer | NoAnswer,
  ): Promise<Outcome> {
    if (isRefusal(answer)) {
      await failAttempt(message, 'refused', `The remote refused the request with ${describeFailure(answer)}`);
      return { ...outcomeOf(answer), result: 'refused' };
    }
    const shadowJobId = shadowJobIdOf(message);
    const bind = bindIn(answer, shadowJobId);
    if (typeof bind === 'string') {
      await database.transaction(({ db }) => noteRequestTrouble(db, shadowJobId, bind));
      return { ...outcomeOf(answer), result: 'failed', error: bind };
    }
    await database.transaction(async (tx) => {
      const open = await attempts.lockOpen(tx, remoteId, shadowJobId);
      if (open) return attempts.hear(tx, open, bind);
      // The job was killed or rerun while its request was on its way.
      const isOrphan = (await findAttempt(tx.db, shadowJobId))?.bind_id !== bind.id;
      if (isOrphan && isOpenAtRemote(bind)) await attempts.unbind(tx, remoteId, bind.id);
    });
    return outcomeOf(answer);
  }

  return {
    nameOf: async (id) => (await findRemoteById(database.db, id))?.name,

    async connect(remoteId) {
      const remote = await findRemoteById(database.db, remoteId);
      const send: Carrier['send'] = async (message, signal) => {
        if (!remote) {
          if (message.body !== null)
            await failAttempt(message, 'undeliverable', 'The remote was deleted. Add it again, and rerun the job.');
          return { ...notSent('the remote has been deleted'), result: 'refused' };
        }
        const answer = await link.call(
          remote,
          message.body === null ? 'DELETE' : 'POST',
          message.target,
          message.body,
          signal,
        );
        if (message.body !== null) return requestAnswered(remoteId, message, answer);
        if (isGone(answer)) return { result: 'delivered', httpStatus: answer.status, error: null };
        return { ...outcomeOf(answer), ...(isRefusal(answer) && { result: 'refused' }) };
      };
      const sendMany: Carrier['sendMany'] =
        remote &&
        (async (messages, signal) => {
          const answer = await link.call(remote, 'POST', messages[0]!.target, asList(messages), signal);
          const answers = splitAnswer(answer, messages.length);
          if (!answers) return listFailed(answer, messages.length);
          return Promise.all(messages.map((message, i) => requestAnswered(remoteId, message, answers[i]!)));
        });
      return { send, sendMany };
    },

    async giveUp(message, error) {
      if (message.body !== null)
        await failAttempt(message, 'undeliverable', `The remote did not take the request in five days: ${error}`);
    },
  };
}
