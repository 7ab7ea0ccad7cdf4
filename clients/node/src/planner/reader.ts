// What a follower, a watcher and a reader of changes have in common.

import { InvalidCallError } from "../errors.js";
import type { Call } from "./call.js";
import type { Plan, Request } from "./rounds.js";
import type { Row } from "./rows.js";
import { willRecur } from "./spec.js";

/** What the notices say of a reader's keys since its last turn. */
export type Hint = "none" | "written" | "quiet";

/** It always reads over the application's connection. A notice or a wait only says when. */
export abstract class Reader<P> {
  /** A turn leaves its pages here, also if it then fails. */
  readonly pages: P[] = [];
  /** Whether it reads at most once in a poll. */
  readonly isPaced: boolean = false;
  call: Call;
  #keepFailed = false;

  constructor(opened: Call) {
    const { keep } = opened;
    const guarded = (row: Row): unknown => {
      this.#keepFailed = true;
      const verdict = keep!(row);
      this.#keepFailed = false;
      return verdict;
    };
    // Only one node knows a reader's moment, and a replica that lags would hide what a notice tells of.
    this.call = opened.with({ onPrimary: true, keep: keep && guarded });
  }

  /** Says whether to take another turn at once. */
  abstract turn(hint: Hint): Plan<boolean>;

  /** It is null if no one node can tell when there is a page. */
  abstract waitingRequest(seconds: number): Request | null;

  /** It reads when any of these is written. */
  keys(): Buffer[] {
    return this.call.keys;
  }

  /** Whether it has work left for the next poll, even if nothing is written. */
  owesTurn(): boolean {
    return false;
  }

  endsAt(error: Error): boolean {
    return this.#keepFailed || willRecur(error) || error instanceof InvalidCallError;
  }
}

export function checkTime(name: string, time: number): void {
  if (!(Number.isFinite(time) && time >= 0)) {
    throw new InvalidCallError(`${name} must be a number of milliseconds from 0 up, got ${time}`);
  }
}
