// Runs a pager's readers without an end, over connections that they share.

import { Notices } from "./notices.js";
import { Pacer } from "./pacer.js";
import type { Planner } from "./planner/planner.js";
import { checkTime, type Reader } from "./planner/reader.js";
import { asError, type Plan } from "./planner/rounds.js";
import { run, type Transport } from "./transports/transport.js";

export const DEFAULT_POLL_MS = 100;
const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 2000;
const TURNS_IN_FLIGHT = 64;

export interface Pace {
  /** Ends the reader, with no error. */
  signal?: AbortSignal;
  /** How often to read, in milliseconds, where it is told of no writes. 100 by default. */
  poll?: number;
  /** It is told of each failure that the reader will try to get past. */
  onRetry?: (error: Error) => void;
}

export class Readers {
  readonly #notices: Notices;
  /** For each node, this counts the turns that have a place or wait for one. */
  readonly #places = new Map<string, { taken: number; waiting: (() => void)[] }>();

  constructor(
    private readonly transport: Transport,
    private readonly planner: Planner<unknown>,
  ) {
    this.#notices = new Notices(transport);
  }

  async *run<P>(
    start: () => Reader<P>,
    { signal, poll = DEFAULT_POLL_MS, onRetry }: Pace,
  ): AsyncGenerator<P, void> {
    let pacer: Pacer | undefined;
    try {
      checkTime("poll", poll);
      const reader = start();
      pacer = new Pacer(this.transport, this.#notices, reader, poll, signal);
      for (let backoff = FIRST_BACKOFF_MS; !signal?.aborted;) {
        const { hint } = pacer;
        pacer.turnedAt = performance.now();
        const hasMore = await pacer.unlessAborted(() => this.#take(reader.call.key, reader.turn(hint)));
        while (reader.pages.length > 0 && !signal?.aborted) {
          pacer.hasGiven = true;
          yield reader.pages.shift()!;
        }
        if (!(hasMore instanceof Error)) {
          backoff = FIRST_BACKOFF_MS;
          pacer.hint = hint === "written" ? "quiet" : hint;
          await (hasMore ? null : pacer.pause());
        } else if (reader.endsAt(hasMore) || this.transport.isClosed()) {
          throw hasMore;
        } else {
          onRetry?.(this.planner.explained(hasMore) as Error);
          await pacer.backOff((backoff * (1 + Math.random())) / 2);
          backoff = Math.min(2 * backoff, LONGEST_BACKOFF_MS);
        }
      }
    } catch (error) {
      throw this.planner.explained(error);
    } finally {
      pacer?.close();
    }
  }

  async #take(key: Buffer, turn: Plan<boolean>): Promise<boolean | Error> {
    const node = this.transport.nodeOf(key);
    const places = this.#places.get(node) ?? { taken: 0, waiting: [] };
    this.#places.set(node, places);
    if (++places.taken > TURNS_IN_FLIGHT) {
      await new Promise<void>((enter) => places.waiting.push(enter));
    }
    const outcome = await run(this.transport, turn).catch(asError);
    places.taken--;
    places.waiting.shift()?.();
    return outcome;
  }
}
