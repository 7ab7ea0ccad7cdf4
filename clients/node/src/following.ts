// A walk without an end. Pages are always read over the application's connection, and a wait only says when.

import { setTimeout as delay } from "node:timers/promises";
import type { Page } from "./page.js";
import type { Call } from "./planner/call.js";
import type { Planner } from "./planner/planner.js";
import { asError } from "./planner/rounds.js";
import { run, type Transport } from "./transports/transport.js";
import { EntryWaiter, WAIT_SECONDS } from "./waiter.js";

const FIRST_BACKOFF_MS = 50;
const LONGEST_BACKOFF_MS = 2000;
const RECURRING =
  /^(WRONGTYPE|NOPERM|NOAUTH|WRONGPASS|CROSSSLOT) |^ERR (syntax error|wrong number|unknown command|value is not|min or max|invalid cursor|\w+ (needs|should be|pattern may leave) |.*zpage\.max-(count|cursor-bytes|keys|page-bytes|scan))/;

export interface FollowSettings {
  /** Ends the walk, with no error. */
  signal?: AbortSignal;
  /** How often to ask, in milliseconds, where it cannot wait in the server. 100 by default. */
  poll?: number;
  /** It is told of each failure that the follower will try to get past. */
  onRetry?: (error: Error) => void;
}

export async function* follow<T>(
  transport: Transport,
  planner: Planner<T>,
  call: Call,
  { signal, poll = 100, onRetry }: FollowSettings,
): AsyncGenerator<Page<T>, void> {
  if (call.isFromNow && call.has("REV") !== call.has("BEFORE")) {
    throw new TypeError('this follower faces the past: use before: "$" with rev, and cursor: "$" without');
  }
  if (!(Number.isFinite(poll) && poll >= 0)) {
    throw new TypeError(`poll must be a number of milliseconds from 0 up, got ${poll}`);
  }
  const sleep = (ms: number) => delay(Math.max(0, ms), null, { signal }).catch(() => null);
  const { send, isTransient } = watched(transport);
  const waiter = new EntryWaiter(transport);
  let nextLook = 0;
  let backoff = FIRST_BACKOFF_MS;
  try {
    while (!signal?.aborted) {
      const page = await unlessAborted(run({ send }, planner.page(call)).catch(asError), signal);
      if (!page) {
        return;
      } else if (page instanceof Error) {
        // To fix `$` at a later time would lose what came meanwhile.
        if (call.isFromNow || !isTransient(page)) {
          throw page;
        }
        onRetry?.(page);
        await sleep((backoff * (1 + Math.random())) / 2);
        backoff = Math.min(2 * backoff, LONGEST_BACKOFF_MS);
        continue;
      }
      backoff = FIRST_BACKOFF_MS;
      const following = call.next(page.cursor);
      if (page.items.length > 0) {
        yield page;
      }
      if (following) {
        call = following;
        nextLook = 0;
        continue;
      }
      await sleep(nextLook - performance.now());
      nextLook = performance.now() + poll;
      const request = page.way === "module" && planner.waitingRequest(call, WAIT_SECONDS);
      if (request) {
        await waiter.wait(request, signal);
      }
    }
  } finally {
    waiter.close();
  }
}

/** Tells the driver's errors from those of the planner and of `keep`, which would only recur. */
function watched(transport: Transport): Pick<Transport, "send"> & { isTransient: (error: Error) => boolean } {
  const fromDriver = new WeakSet<Error>();
  return {
    send: (request) =>
      transport.send(request).catch((thrown) => {
        const error = asError(thrown);
        fromDriver.add(error);
        throw error;
      }),
    isTransient: (error) => fromDriver.has(error) && !RECURRING.test(error.message) && !transport.isClosed(),
  };
}

/** A driver holds a request for as long as it is reconnecting, and that must not hold up an abort. */
function unlessAborted<T>(work: Promise<T>, signal?: AbortSignal): Promise<T | null> {
  return new Promise((resolve) => {
    const abort = () => resolve(null);
    signal?.addEventListener("abort", abort);
    void work.then(resolve).finally(() => signal?.removeEventListener("abort", abort));
  });
}
