import type { Request } from "./planner/rounds.js";
import type { DedicatedConnection, Transport } from "./transports/transport.js";

export const WAIT_SECONDS = 1;
/** A request that has had no reply by then is taken for a dead connection. */
export const PATIENCE_MS = 6_000;
/** A reader polls for this long after a wait has failed. */
const REST_MS = 10_000;

/** Waits for a page on a connection of its own. The pager then reads it, and meets any error that matters. */
export class EntryWaiter {
  #connection: DedicatedConnection | null = null;
  #restsUntil = 0;

  constructor(private readonly transport: Transport) {}

  /** It never fails, and says whether it has waited. */
  async wait(request: Request | null): Promise<boolean> {
    if (!request || performance.now() < this.#restsUntil) {
      return false;
    }
    let timer;
    const givenUp = new Promise<never>((_, reject) => (timer = setTimeout(reject, PATIENCE_MS).unref()));
    try {
      this.#connection ??= this.transport.open();
      await Promise.race([this.#connection?.send(request), givenUp]);
    } catch {
      this.close();
      this.#restsUntil = performance.now() + REST_MS;
    } finally {
      clearTimeout(timer);
    }
    return this.#connection !== null;
  }

  close(): void {
    this.#connection?.close();
    this.#connection = null;
  }
}
