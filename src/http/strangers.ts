import type { Socket } from 'node:net';
import type { Clock } from '../time/clock.js';

export const SWEEP_MS = 100;
export const MAX_HEAVY = 1000;
/** More than a TLS handshake and the head of a call, so that a burst of new callers is not cut. */
export const HEAVY_BYTES = 16 * 1024;
const MAX_STRANGERS = 20_000;

/**
 * The connections that have shown no token or signature. Each can make the service keep a head, a small body and an answer, which no
 * token's limits count. The oldest make way, so that they cannot keep a new caller out either.
 */
export class Strangers {
  /** By the far end's address, which a TLS socket shares with the plain one under it. Oldest first. */
  private readonly sockets = new Map<string, Socket>();
  private isSweepDue = false;

  constructor(private readonly clock: Clock) {}

  arrive(socket: Socket): void {
    const key = keyOf(socket);
    socket.once('close', () => this.sockets.delete(key));
    this.add(socket);
  }

  /** Spares a connection while its token is looked up, which may wait for the database, and afterwards if that was good. */
  async vet<T>(socket: Socket, authenticate: () => Promise<T>): Promise<T> {
    this.sockets.delete(keyOf(socket));
    try {
      return await authenticate();
    } catch (error) {
      if (!socket.destroyed) this.add(socket);
      throw error;
    }
  }

  private add(socket: Socket): void {
    this.sockets.set(keyOf(socket), socket);
    this.planSweep();
  }

  /** Node tells nobody of a head that is still arriving, so the sockets have to be looked at. */
  private planSweep(): void {
    if (this.isSweepDue || this.sockets.size <= MAX_HEAVY) return;
    this.isSweepDue = true;
    this.clock.after(SWEEP_MS, () => {
      let [all, heavy] = [0, 0];
      for (const socket of [...this.sockets.values()].reverse()) {
        const isHeavy = socket.bytesRead + socket.bytesWritten > HEAVY_BYTES;
        if ((all += 1) > MAX_STRANGERS || (isHeavy && (heavy += 1) > MAX_HEAVY)) socket.destroy();
      }
      this.isSweepDue = false;
      this.planSweep();
    });
  }
}

function keyOf({ remoteAddress, remotePort }: Socket): string {
  return `${remotePort} ${remoteAddress}`;
}
