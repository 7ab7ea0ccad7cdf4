// Takes a follower's turns. Pages are always read over the application's connection, and a wait only says when.

import { setTimeout as delay } from "node:timers/promises";
import type { Page } from "./page.js";
import type { Call } from "./planner/call.js";
import { Following } from "./planner/following.js";
import type { Planner } from "./planner/planner.js";
import { asError } from "./planner/rounds.js";
import { run, type Transport } from "./transports/transport.js";
import { EntryWaiter, WAIT_SECONDS } from "./waiter.js";

const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 2000;

export interface FollowSettings {
  /** Ends the walk, with no error. */
  signal?: AbortSignal;
  /** The follower starts with this many of the newest entries. */
  backlog?: number | null;
  /** Without history, it finds late entries among those of this many milliseconds. 10,000 by default. */
  lookBack?: number;
  /** How often to ask, in milliseconds, where it cannot wait in the server. 100 by default. */
  poll?: number;
  /** It is told of each failure that the follower will try to get past. */
  onRetry?: (error: Error) => void;
}

export async function* follow<T>(
  transport: Transport,
  planner: Planner<T>,
  call: Call,
  { signal, backlog = null, lookBack = 10_000, poll = 100, onRetry }: FollowSettings,
): AsyncGenerator<Page<T>, void> {
  const sleep = (ms: number) => delay(Math.max(0, ms), null, { signal }).catch(() => null);
  const waiter = new EntryWaiter(transport);
  let nextPoll = 0;
  let backoff = FIRST_BACKOFF_MS;
  try {
    const following = new Following(planner, call, { backlog, lookBack, poll });
    while (!signal?.aborted) {
      const hasMoved = await unlessAborted(run(transport, following.turn()).catch(asError), signal);
      for (const page of following.pages
        .splice(0)
        .filter(({ rows }) => rows.length > 0 && !signal?.aborted)) {
        yield planner.present(page, following.given);
      }
      if (hasMoved instanceof Error) {
        if (following.endsAt(hasMoved) || transport.isClosed()) {
          throw hasMoved;
        }
        onRetry?.(planner.explained(hasMoved) as Error);
        await sleep((backoff * (1 + Math.random())) / 2);
        backoff = Math.min(2 * backoff, LONGEST_BACKOFF_MS);
        continue;
      }
      backoff = FIRST_BACKOFF_MS;
      if (hasMoved) {
        nextPoll = 0;
        continue;
      }
      await sleep(nextPoll - performance.now());
      nextPoll = performance.now() + poll;
      const request = following.waitingRequest(WAIT_SECONDS);
      if (request) {
        await waiter.wait(request, signal);
      }
    }
  } catch (error) {
    throw planner.explained(error);
  } finally {
    waiter.close();
  }
}

/** A driver holds a request for as long as it is reconnecting, and that must not hold up an abort. */
function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T | null> {
  return new Promise((resolve) => {
    const abort = () => resolve(null);
    signal?.addEventListener("abort", abort);
    void work.then(resolve).finally(() => signal?.removeEventListener("abort", abort));
  });
}
