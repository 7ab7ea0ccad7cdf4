// Walks the merged lanes in batches, and applies the filters that no server can, within `maxScan`.

import { beforeTie, furthest, pastDropped } from "./gaps.js";
import type { Test } from "./lookups.js";
import type { Lanes } from "./merge.js";
import { compare, type Entry } from "./order.js";
import type { Plan } from "./rounds.js";
import type { Row } from "./rows.js";
import type { Window } from "./window.js";

/** The entries that pass a call's filters. */
export interface Source {
  lanes: Lanes;
  tests: Test[];
  /** The tests see at most this many entries in a scan. */
  budget: number;
}

export class Scan {
  readonly found: Row[] = [];
  hasEnded = false;
  #reached: Entry | null;
  #examined = 0;
  /** These are the entries of the latest tie that have failed. */
  #dropped: Entry[] = [];

  constructor(
    private readonly source: Source,
    private readonly window: Window,
    /** It gives up once the lanes have run out of budget this many times. */
    private stalls = 1,
  ) {
    this.#reached = window.start;
  }

  /** Goes on until it has found that many rows in all, or more. False if its budget runs out first. */
  *find(wanted: number): Plan<boolean> {
    const { lanes, tests, budget } = this.source;
    while (this.found.length < wanted && !this.hasEnded) {
      let size = wanted - this.found.length;
      if (tests.length > 0) {
        // Batches double, so that a filter that passes little takes few rounds.
        size = Math.min(Math.max(size, this.#examined), lanes.mostRows, budget - this.#examined);
      }
      if (size === 0 || this.stalls === 0) {
        return false;
      }
      const { rows, reached, hasStalled } = yield* lanes.read({ ...this.window, start: this.#reached }, size);
      this.#reached = reached;
      this.hasEnded = reached === null;
      this.stalls -= Number(hasStalled);
      this.#examined += rows.length;
      let passing = rows;
      for (const test of tests) {
        passing = passing.length > 0 ? yield* test(passing) : passing;
      }
      passing.forEach((row) => this.found.push(row));
      if (passing.length < rows.length) {
        const passed = new Set(passing);
        const failed = [...this.#dropped, ...rows.filter((row) => !passed.has(row))];
        this.#dropped = failed.filter(({ score }) => score === failed.at(-1)!.score);
      }
    }
    return true;
  }

  /** Where the walk goes on after all that was found. That is never on an entry that has failed. */
  *resume(): Plan<Entry | null> {
    const { start, descending } = this.window;
    const [reached, last] = [this.#reached, this.#dropped.at(-1)];
    if (!reached || !last || compare(last, reached, descending) !== 0) {
      return reached;
    } else if (this.found.length > 0) {
      return furthest(descending, this.found.at(-1)!, beforeTie(last.score, descending));
    }
    const ahead = yield* this.source.lanes.first({ ...this.window, start: reached, until: null });
    return pastDropped(this.#dropped, start, ahead, descending);
  }
}
