// Picks the rows of a page: from a cursor, past an offset, around a member, or for a follower.

import { refusal } from "../errors.js";
import type { Call } from "./call.js";
import { beforeTie, furthest } from "./gaps.js";
import type { Entry } from "./order.js";
import type { Plan } from "./rounds.js";
import type { Row } from "./rows.js";
import { Scan, type Source } from "./scan.js";
import { isBehind, type Query, reading, type Window } from "./window.js";

/**
 * A lane that runs out of budget goes back to the start of a tie, and then moves on by half of its budget. After
 * this many times it has come as far as one server would.
 */
const STALLS_OF_A_JUMP = 4;

export interface Selection {
  /** They are in the order of the walk. */
  rows: Row[];
  /** The page's cursor stands here. */
  resume: Entry | null;
  /** The page ends here, even if it is empty. */
  end: Entry | null;
  mayHaveBehind: boolean;
  mayHaveAhead: boolean;
}

export class Selector {
  readonly #isFiltered: boolean;

  constructor(
    readonly call: Call,
    readonly query: Query,
    readonly source: Source,
  ) {
    this.#isFiltered = call.filterCount > 0 || source.tests.length > 0;
  }

  select(window: Window): Plan<Selection> {
    if (this.call.has("AROUND")) {
      return this.#around(window);
    }
    return this.call.has("FOLLOW") ? this.#following(window) : this.#ahead(window, this.query.size);
  }

  *#ahead(window: Window, size: number): Plan<Selection> {
    const skip = this.query.offset;
    const mostSkipped = Math.min(skip, this.query.maxScan);
    if (skip > mostSkipped && !this.#isFiltered) {
      throw this.#overBudget("OFFSET");
    }
    const scan = new Scan(this.source, window, skip > 0 ? STALLS_OF_A_JUMP : 1);
    yield* scan.find(mostSkipped + size + 1);
    let passed = scan.found.slice(0, skip + size);
    const rows = passed.slice(skip);
    if (skip > 0 && rows.length < size && !scan.hasEnded) {
      throw this.#overBudget("OFFSET");
    } else if (passed.length < skip && window.until && this.call.has("WITHINFO")) {
      // The info tells where the offset leads, even if that is past `until`.
      const further = new Scan(this.source, { ...window, until: null });
      yield* further.find(mostSkipped);
      passed = further.found.slice(0, skip);
    }
    const end = passed.at(-1) ?? window.start;
    const hasMore = scan.found.length > skip + size || !scan.hasEnded;
    const resume = !hasMore ? null : rows.length === size ? end : yield* scan.resume();
    return {
      rows,
      resume,
      end,
      mayHaveBehind: !!window.start || skip > 0,
      mayHaveAhead: hasMore || !!window.until,
    };
  }

  /** Each side is searched only as far as the page needs. */
  *#around(window: Window): Plan<Selection> {
    const { lanes, tests } = this.source;
    const call = reading(window, lanes.calls[0]!, 1).changed({ AROUND: this.call.options.AROUND });
    let centre = (yield* lanes.serve(call)).rows;
    centre.forEach((row) => (row.keys = call.keys));
    for (const test of tests) {
      centre = centre.length > 0 ? yield* test(centre) : centre;
    }
    if (!centre[0]) {
      return { rows: [], resume: null, end: null, mayHaveBehind: false, mayHaveAhead: true };
    }

    const [start, others] = [centre[0], this.query.size - 1];
    const back = new Scan(
      this.source,
      { ...window, start, descending: !window.descending },
      STALLS_OF_A_JUMP,
    );
    const forth = new Scan(this.source, { ...window, start }, STALLS_OF_A_JUMP);
    const hasHalf = yield* back.find(others >> 1);
    const wantedAfter = others - Math.min(back.found.length, others >> 1);
    yield* forth.find(wantedAfter + 1);
    const after = forth.found.slice(0, wantedAfter);
    const wantedBefore = others - after.length;
    if (!hasHalf || (after.length < wantedAfter && !forth.hasEnded) || !(yield* back.find(wantedBefore))) {
      throw this.#overBudget("AROUND");
    }
    const rows = [...back.found.slice(0, wantedBefore).reverse(), start, ...after];
    const end = rows.at(-1)!;
    const mayHaveAhead = forth.found.length > after.length || !forth.hasEnded;
    const mayHaveBehind = back.found.length > wantedBefore || !back.hasEnded;
    return { rows, resume: mayHaveAhead ? end : null, end, mayHaveBehind, mayHaveAhead };
  }

  /**
   * A follower's page stops at what was the last entry before any lane was read. Otherwise a new entry in a lane
   * that is read late would move the cursor past an earlier one that came just after its own lane was read.
   */
  *#following(window: Window): Plan<Selection> {
    const { range, descending } = window;
    const last = yield* this.source.lanes.first({ range, start: null, until: null, descending: !descending });
    if (!last || this.call.isFromNow || isBehind(window, last)) {
      const end = last && this.call.isFromNow ? yield* this.#afterAllThatPass(window, last) : window.start;
      return { rows: [], resume: end, end, mayHaveBehind: end !== null, mayHaveAhead: false };
    }
    const page = yield* this.#ahead(
      { ...window, range: range.startingAt(last.score, !descending) },
      this.query.size,
    );
    const caughtUp = this.#isFiltered ? beforeTie(last.score, descending) : last;
    return { ...page, resume: page.resume ?? furthest(descending, page.end, caughtUp) };
  }

  /** What `$` stands for. It lies in the last tie, so that new entries of that tie can come after it. */
  *#afterAllThatPass({ range, descending }: Window, last: Entry): Plan<Entry | null> {
    if (!this.#isFiltered || last.member.length === 0) {
      return last;
    }
    const [tie, start] = [range.startingAt(last.score, descending), beforeTie(last.score, !descending)];
    const page = yield* this.#ahead({ range: tie, start, until: null, descending: !descending }, 1);
    const inside = page.rows[0] ?? page.resume;
    return inside?.score === last.score ? inside : beforeTie(last.score, descending);
  }

  #overBudget(option: string): Error {
    const advice = "raise that or page with a cursor";
    return refusal(`${option} needs more than MAXSCAN (${this.query.maxScan}) allows, ${advice}`);
  }
}
