// Walks the merged lanes in batches, and applies the filters that no server can, within `maxScan`.

import type { Lanes } from "./merge.js";
import type { Plan } from "./rounds.js";
import type { Row } from "./rows.js";
import type { Window } from "./window.js";

export type Test = (rows: Row[]) => Plan<boolean[]>;

export class Scan {
  hasEnded = false;
  #isOutOfBudget = false;
  #examined = 0;

  constructor(
    private readonly lanes: Lanes,
    private readonly tests: Test[],
    /** Its start moves on with the scan. */
    public window: Window,
    /** How many entries the tests may see. */
    private readonly budget: number,
  ) {}

  get canGoOn(): boolean {
    return !this.hasEnded && !this.#isOutOfBudget;
  }

  /** The rows of the next batch that pass. They may be more or fewer than `wanted`. */
  *step(wanted: number): Plan<Row[]> {
    const hasTests = this.tests.length > 0;
    if (hasTests) {
      // Batches double, so that a filter that passes little takes few rounds.
      wanted = Math.min(Math.max(wanted, this.#examined), this.lanes.mostRows, this.budget - this.#examined);
    }
    const batch = yield* this.lanes.read(this.window, wanted);
    this.hasEnded = batch.reached === null;
    this.window = { ...this.window, start: batch.reached ?? this.window.start };
    this.#examined += batch.rows.length;
    this.#isOutOfBudget = batch.isOutOfBudget || (hasTests && this.#examined >= this.budget);
    let { rows } = batch;
    for (const test of this.tests) {
      const verdicts = rows.length > 0 ? yield* test(rows) : [];
      rows = rows.filter((_, at) => verdicts[at]);
    }
    return rows;
  }

  *take(wanted: number): Plan<Row[]> {
    const rows: Row[] = [];
    while (rows.length < wanted && this.canGoOn) {
      rows.push(...(yield* this.step(wanted - rows.length)));
    }
    return rows.slice(0, wanted);
  }
}
