// Merges lanes, each of which is the keys of one slot.
//
// Reading a whole page from every lane would move far too much. So each lane is first asked for a few rows.
// A lane whose rows reach past the last of the best so far can add nothing, and the rest are asked again.
// Only the best rows are kept, so memory grows with the lanes and the page, and not with their product.

import { Call } from "./call.js";
import { decode } from "./cursor.js";
import { compare, type Entry, precedes } from "./order.js";
import { type Plan, together } from "./rounds.js";
import type { RawPage, Row } from "./rows.js";
import { isBehind, reading, type Window } from "./window.js";

export interface Batch {
  /** They are in the order of the walk. */
  rows: Row[];
  /** Every entry up to this position has been seen. It is null at the end of the window. */
  reached: Entry | null;
  /** A lane has run out of budget there. */
  hasStalled: boolean;
}

export class Lanes {
  constructor(
    /** There is a call for each lane, with its keys and filters, but no range, cursor or count. */
    readonly calls: Call[],
    readonly serve: (call: Call) => Plan<RawPage>,
    /** No command asks for more rows than this. */
    readonly mostRows: number,
  ) {}

  /** The window's first entries: `wanted` of them, unless it ends or a lane runs out of budget. */
  *read(window: Window, wanted: number): Plan<Batch> {
    const { descending } = window;
    let rows: Row[] = [];
    let stall: Entry | null = null;
    let hasMore = false;
    let needed = this.calls.map((lane) => ({ lane, at: window.start }));
    for (let isFirstRound = this.calls.length > 1; needed.length > 0; isFirstRound = false) {
      const share = Math.min(wanted, this.mostRows, Math.max(2, Math.ceil((2 * wanted) / needed.length)));
      const calls = needed.map(({ lane, at }) =>
        reading(from(window, at, isFirstRound && lane.filterCount === 0), lane, share),
      );
      const unfinished: typeof needed = [];
      for (const [index, page] of (yield* together(calls.map(this.serve))).entries()) {
        const { lane } = needed[index]!;
        page.rows.forEach((row) => (row.keys ??= [lane.key]));
        rows.push(...page.rows.filter((row) => !isBehind(window, row)));
        if (page.cursor && page.rows.length === share) {
          const reached = page.rows.at(calls[index]!.has("BEFORE") ? 0 : -1)!;
          unfinished.push({ lane, at: isBehind(window, reached) ? window.start : reached });
        } else if (page.cursor) {
          const reached = decode(page.cursor);
          stall = !stall || precedes(reached, stall, descending) ? reached : stall;
        }
      }
      const merged = best(rows, stall, descending);
      rows = merged.slice(0, wanted);
      const edge = rows[wanted - 1] ?? stall;
      needed = unfinished.filter(({ at }) => !at || !edge || precedes(at, edge, descending));
      hasMore ||= merged.length > wanted || needed.length < unfinished.length;
    }
    return rows.length === wanted && (hasMore || stall)
      ? { rows, reached: rows.at(-1)!, hasStalled: false }
      : { rows, reached: stall, hasStalled: stall !== null };
  }

  /** The first entry of a window, whether or not it passes the lanes' filters. */
  *first(window: Window): Plan<Entry | null> {
    const bare = this.calls.map(
      ({ keys, onPrimary, options: { SNAPSHOT, ASOF } }) =>
        new Call({ keys, onPrimary, options: { SNAPSHOT, ASOF, WITHSCORES: true } }),
    );
    return (yield* new Lanes(bare, this.serve, this.mostRows).read(window, 1)).rows[0] ?? null;
  }
}

/** With `byScore` it starts with the whole tie of `at`, as a bound is much shorter than a cursor. */
function from(window: Window, at: Entry | null, byScore: boolean): Window {
  return at && byScore
    ? { ...window, range: window.range.startingAt(at.score, window.descending), start: null }
    : { ...window, start: at };
}

/** The rows in order, with an entry that lanes share only once, and with none past `stall`. */
function best(rows: Row[], stall: Entry | null, descending: boolean): Row[] {
  const merged: Row[] = [];
  for (const row of rows.sort((first, second) => compare(first, second, descending))) {
    const last = merged.at(-1);
    if (stall && precedes(stall, row, descending)) {
      break;
    } else if (last && compare(last, row, descending) === 0) {
      last.keys!.push(...row.keys!);
    } else {
      merged.push(row);
    }
  }
  return merged;
}
