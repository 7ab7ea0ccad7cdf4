// Says when a reader without an end reads: at a notice, after a wait in the server, or at each poll.

import type { Hearing, Notices, Subscription } from "./notices.js";
import type { Hint, Reader } from "./planner/reader.js";
import type { Transport } from "./transports/transport.js";
import { EntryWaiter, WAIT_SECONDS } from "./waiter.js";

/** A reader that hears nothing reads after this many polls all the same, since a notice can be lost. */
const IDLE_POLLS = 100;
const SHORTEST_IDLE_MS = 1000;
const LONGEST_IDLE_MS = 10_000;
/** Idle readers wake at these steps of the clock, so that their requests can share round trips. */
const IDLE_STEP_MS = 250;
const SHORTEST_GAP_MS = 1;
/** Without the module a read costs the server far more, so a busy key is read at most this often. */
const BUSY_GAP_MS = 20;

export class Pacer {
  hint: Hint = "none";
  hasGiven = false;
  turnedAt = 0;
  readonly #waiter: EntryWaiter;
  readonly #subscription: Subscription;
  /** It is null while the reader has not asked for a notice. */
  #hearing: Hearing | null = null;
  #idleSince: number | null = null;
  #gap = 0;
  #hasRung = false;
  #onRing = (): void => {};
  #onAbort = (): void => {};
  readonly #abort = () => this.#onAbort();

  constructor(
    transport: Transport,
    notices: Notices,
    private readonly reader: Reader<unknown>,
    private readonly poll: number,
    private readonly signal?: AbortSignal,
  ) {
    this.#waiter = new EntryWaiter(transport);
    this.#subscription = notices.subscribe(reader.keys(), () => {
      this.#hasRung = true;
      this.#onRing();
    });
    signal?.addEventListener("abort", this.#abort);
  }

  /** Returns when the reader, which has caught up, should read again. */
  async pause(): Promise<void> {
    const { reader, poll, hasGiven } = this;
    if (hasGiven && this.#idleSince !== null && !reader.call.readsValues) {
      this.#subscription.doubt(this.#idleSince);
    }
    [this.hint, this.hasGiven, this.#idleSince] = ["none", false, null];
    let polls = this.#hearing === "failed";
    if (this.#hearing === "told") {
      this.hint = await this.#listen();
    } else if (this.#hearing === "denied") {
      polls = !(await this.unlessAborted(() => this.#waiter.wait(reader.waitingRequest(WAIT_SECONDS))));
    }

    const elapsed = performance.now() - this.turnedAt;
    if (polls || reader.isPaced) {
      this.#gap = poll;
    } else if (
      elapsed > 2 * this.#gap + 5 * SHORTEST_GAP_MS ||
      (hasGiven && reader.waitingRequest(WAIT_SECONDS))
    ) {
      this.#gap = 0;
    } else {
      // A stream of writes slows it down, at most to its poll, and only a little if they give it pages.
      this.#gap = Math.min(2 * this.#gap + SHORTEST_GAP_MS, poll, hasGiven ? BUSY_GAP_MS : poll);
    }
    if (this.#gap > elapsed) {
      await this.#sleep(this.#gap - elapsed, false);
    }
    this.#hasRung = false;
    // Nothing is written when an entry falls due.
    this.#hearing = reader.call.has("DUE")
      ? "denied"
      : await this.unlessAborted(() => this.#subscription.ask());
  }

  /** Pauses after a failure. Another node may have the keys by then. */
  async backOff(ms: number): Promise<void> {
    [this.hint, this.#hearing, this.#idleSince] = ["none", null, null];
    await this.#sleep(ms, false);
  }

  /** A driver holds a request for as long as it is reconnecting, and that must not hold up an abort. */
  unlessAborted<T>(start: () => Promise<T>): Promise<T | null> {
    return new Promise((resolve, reject) => {
      this.#onAbort = () => resolve(null);
      return this.signal?.aborted ? resolve(null) : void start().then(resolve, reject);
    });
  }

  close(): void {
    this.signal?.removeEventListener("abort", this.#abort);
    this.#subscription.close();
    this.#waiter.close();
  }

  async #listen(): Promise<Hint> {
    const [now, owesTurn] = [performance.now(), this.reader.owesTurn()];
    const idle =
      Math.min(Math.max(IDLE_POLLS * this.poll, SHORTEST_IDLE_MS), LONGEST_IDLE_MS) * (1 + Math.random() / 2);
    this.#waiter.close();
    if (!this.#hasRung) {
      await this.#sleep(owesTurn ? this.poll : idle - ((now + idle) % IDLE_STEP_MS), true);
    }
    this.#idleSince = this.#hasRung || owesTurn ? null : now;
    return this.#hasRung ? "written" : "quiet";
  }

  async #sleep(ms: number, endsAtRing: boolean): Promise<void> {
    let timer;
    await this.unlessAborted(
      () =>
        new Promise<void>((wake) => {
          timer = setTimeout(wake, ms);
          this.#onRing = endsAtRing ? wake : () => {};
        }),
    );
    clearTimeout(timer);
  }
}
