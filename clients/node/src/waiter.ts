import type { Request } from "./planner/rounds.js";
import type { DedicatedConnection, Transport } from "./transports/transport.js";

export const WAIT_SECONDS = 1;
/** A wait that has had no reply by then is taken for a dead connection. */
const PATIENCE_MS = 6_000;
/** A follower polls for this long after a wait has failed. */
const REST_MS = 10_000;

/** Waits for a page on a connection of its own. The pager then reads it, and meets any error that matters. */
export class EntryWaiter {
  #connection: DedicatedConnection | null = null;
  #restsUntil = 0;

  constructor(private readonly transport: Transport) {}

  /** It never fails, and returns as soon as `signal` is aborted. */
  async wait(request: Request, signal?: AbortSignal): Promise<void> {
    if (performance.now() < this.#restsUntil || signal?.aborted) {
      return;
    }
    let giveUp = (): void => {};
    const givenUp = new Promise<never>((_, reject) => (giveUp = reject));
    const timer = setTimeout(giveUp, PATIENCE_MS);
    signal?.addEventListener("abort", giveUp);
    try {
      this.#connection ??= this.transport.open();
      await Promise.race([this.#connection?.send(request), givenUp]);
    } catch {
      this.close();
      this.#restsUntil = performance.now() + REST_MS;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    }
  }

  close(): void {
    this.#connection?.close();
    this.#connection = null;
  }
}
