// Merges lanes, each of which is the keys of one slot.
//
// Reading a whole page from every lane would move far too much. So each lane is first asked for a few rows.
// A lane whose rows reach past the last of the best so far can add nothing, and the rest are asked again.
// Only the best rows are kept, so memory grows with the lanes and the page, and not with their product.

import type { Info } from "../page.js";
import { Call, type Words } from "./call.js";
import { decode, encode } from "./cursor.js";
import { compare, type Entry, precedes, type Range } from "./order.js";
import { type Plan, together } from "./rounds.js";
import type { RawPage, Row } from "./rows.js";
import { isBehind, type Window } from "./window.js";

export interface Batch {
  /** They are in the order of the walk. */
  rows: Row[];
  /** Every entry up to this one has been seen. Null at the end of the window. */
  reached: Entry | null;
  isOutOfBudget: boolean;
}

export class Lanes {
  constructor(
    /** A call for each lane, with its keys and filters, but no range, cursor or count. */
    private readonly calls: Call[],
    private readonly serve: (call: Call) => Plan<RawPage>,
    /** No command asks for more. */
    readonly mostRows: number,
  ) {}

  /** The window's first entries: `wanted` of them, unless it ends or a lane runs out of budget. */
  *read(window: Window, wanted: number): Plan<Batch> {
    const { descending } = window;
    let rows: Row[] = [];
    let stall: Entry | null = null;
    let needed = this.calls.map((lane) => ({ lane, at: window.start }));
    for (let isFirstRound = this.calls.length > 1; needed.length > 0; isFirstRound = false) {
      const share = Math.min(wanted, this.mostRows, Math.max(2, Math.ceil((2 * wanted) / needed.length)));
      const calls = needed.map(({ lane, at }) =>
        nextRows(lane, { ...window, start: at }, share, isFirstRound),
      );
      const unfinished: typeof needed = [];
      for (const [index, page] of (yield* together(calls.map(this.serve))).entries()) {
        const { lane } = needed[index]!;
        page.rows.forEach((row) => (row.keys ??= [lane.key]));
        rows.push(...page.rows.filter((row) => !isBehind(window, row)));
        const reached = page.cursor === null ? null : decode(page.cursor);
        if (reached && page.rows.length === share) {
          unfinished.push({ lane, at: isBehind(window, reached) ? window.start : reached });
        } else if (reached && (!stall || precedes(reached, stall, descending))) {
          stall = reached;
        }
      }
      rows = best(rows, stall, descending).slice(0, wanted);
      const edge = rows[wanted - 1] ?? stall;
      needed = unfinished.filter(({ at }) => !at || !edge || precedes(at, edge, descending));
    }
    return {
      rows,
      reached: rows[wanted - 1] ?? stall,
      isOutOfBudget: rows.length < wanted && stall !== null,
    };
  }

  /** The first entry of a range, whether or not it passes the lanes' filters. */
  *first(range: Range, descending: boolean, prefix?: Words["PREFIX"]): Plan<Entry | null> {
    const options: Words = { WITHSCORES: true, PREFIX: prefix };
    const bare = this.calls.map(({ keys, onPrimary }) => new Call({ keys, onPrimary, options }));
    const window = { range, start: null, until: null, descending };
    return (yield* new Lanes(bare, this.serve, this.mostRows).read(window, 1)).reached;
  }

  /** Where a follower has caught up. A prefix narrows a range of one score, as it does in the module. */
  *last({ range, descending }: Window, prefix: Words["PREFIX"]): Plan<Entry | null> {
    const last = yield* this.first(range, !descending);
    const isOneScore = last && prefix && (yield* this.first(range, descending))?.score === last.score;
    return isOneScore ? yield* this.first(range, !descending, prefix) : last;
  }

  /** Each lane's info at the window's start, with the way of the walk as its display order. */
  *infos(window: Window): Plan<Info[]> {
    const options = { REV: window.descending || undefined, WITHINFO: true } as const;
    const calls = this.calls.map((lane) => lane.with({ patterns: [] }).changed(options));
    const pages = yield* together(
      calls.map((call) => this.serve(nextRows(call, { ...window, until: null }, 1))),
    );
    return pages.map((page) => page.info!);
  }
}

/** With `byScore` it may start with the cursor's whole tie, as a bound is much shorter than a cursor. */
function nextRows(
  lane: Call,
  { range, start, until, descending }: Window,
  count: number,
  byScore = false,
): Call {
  if (start && byScore && lane.filterCount === 0) {
    range = range.startingAt(start.score, descending);
    start = null;
  }
  const rev = lane.has("REV");
  const from = start ? encode(start, rev) : undefined;
  return lane.changed({
    ...(descending === rev ? { CURSOR: from } : { BEFORE: from ?? "0" }),
    UNTIL: until ? encode(until, rev) : undefined,
    MIN: range.isBelow(-Infinity) ? String(range.low) : undefined,
    MAX: range.isAbove(Infinity) ? String(range.high) : undefined,
    COUNT: String(count),
  });
}

/** In order, with an entry that lanes share only once, and with none past `stall`. */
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
