// A page that no single command can give: one across slots, or one with `keep`.
//
// It is put together from many reads, between which others write. It is still exact for every entry that
// stays, since each read starts from a position in the order and never from a rank.

import { quoted } from "../errors.js";
import type { Info, Way } from "../page.js";
import type { Call, Filter } from "./call.js";
import { encode } from "./cursor.js";
import { checkLimits, type Layout } from "./layout.js";
import { checkPattern, identity, Lookups } from "./lookups.js";
import { Lanes } from "./merge.js";
import { type Entry, precedes } from "./order.js";
import { ask, asError, type Plan, together } from "./rounds.js";
import type { Field, RawPage, Row } from "./rows.js";
import { Scan, type Test } from "./scan.js";
import type { Ways } from "./ways.js";
import { isBehind, type Query, queryOf, wholeNumber, type Window } from "./window.js";

const UNIT_MICROSECONDS: Partial<Record<string, number>> = { S: 1e6, MS: 1e3, US: 1 };
/** A command may ask for this many rows even if the page is smaller. */
const BATCH_ROWS = 100;

/** The passing entries of the range. */
interface Counts {
  /** Null where the budget does not cover the range. */
  total: number | null;
  /** Those that the walk has passed. Without a total it only says whether there may be any. */
  behind: number;
  /** The index of the member of AROUND. */
  centre?: number;
}

interface Taken {
  rows: Row[];
  /** Where the walk goes on. */
  edge: Entry | null;
  hasMore: boolean;
}

/** If a server's limits refuse the batches or the lists that save rounds, it does without them. */
export function* assemble(call: Call, layout: Layout, ways: Ways): Plan<RawPage> {
  try {
    return yield* new Assembly(call, layout, ways, false).page();
  } catch (error) {
    if (!asError(error).message.includes("zpage.max-")) {
      throw error;
    }
    return yield* new Assembly(call, layout, ways, true).page();
  }
}

class Assembly {
  readonly #query: Query;
  readonly #lookups = new Lookups((call) => this.#serve(call));
  readonly #used = new Set<Way>();
  /** Those of GET that no lane reads. */
  readonly #patterns: Buffer[];
  readonly #tests: Test[] = [];
  #lanes!: Lanes;

  constructor(
    private readonly call: Call,
    private readonly layout: Layout,
    private readonly ways: Ways,
    private readonly isFrugal: boolean,
  ) {
    this.#query = queryOf(call);
    this.#patterns = layout.servesValues(call) ? [] : call.patterns;
  }

  *page(): Plan<RawPage> {
    const { layout } = this;
    checkLimits(this.call);
    this.#patterns.forEach((pattern) => checkPattern("GET", pattern));
    const call = this.call.with({
      filters: yield* together(this.call.filters.map((each) => this.#prepare(each))),
    });
    const own = call.filters.filter((filter) => !layout.isServed(filter));
    if (layout.lanes.size === 1 && own.length === 0 && !call.keep) {
      const page = yield* this.#serve(this.#patterns.length > 0 ? call.with({ patterns: [] }) : call);
      yield* this.#lookups.addValues(this.#patterns, page.rows);
      return page;
    }

    this.#lanes = new Lanes(
      layout.laneCalls(call),
      (lane) => this.#serve(lane),
      this.isFrugal ? this.#query.size : Math.max(this.#query.size, BATCH_ROWS),
    );
    const [window, pin] = yield* this.#fixRange();
    this.#tests.push(...own.map((filter) => (rows: Row[]) => this.#lookups.test(filter, rows)));
    if (call.has("DISTINCT") && layout.lanes.size > 1) {
      this.#tests.push((rows) =>
        this.#lookups.testDistinct(layout.keys, window.range, this.#query.rev, rows),
      );
    }
    if (call.keep) {
      this.#tests.push((rows) => this.#testKeep(rows));
    }
    return yield* this.#cut(window, pin);
  }

  *#serve(call: Call): Plan<RawPage> {
    const page = yield* this.ways.serve(call);
    this.#used.add(page.way);
    return page;
  }

  *#prepare(filter: Filter): Plan<Filter> {
    const mayList = !this.isFrugal && this.ways.pinned !== "native";
    const mostMembers = mayList ? Math.floor(this.#query.maxScan / this.layout.keys.length) : -1;
    return this.layout.isServed(filter) ? filter : yield* this.#lookups.prepare(filter, mostMembers);
  }

  *#testKeep(rows: Row[]): Plan<boolean[]> {
    yield* this.#lookups.addValues(this.#patterns, rows);
    return rows.map((row) => Boolean(this.call.keep!(this.#inKeyOrder(row))));
  }

  /** Applies DUE and PIN, which must be the same for all lanes. */
  *#fixRange(): Plan<[Window, number | null]> {
    let { range } = this.#query.window;
    let { pin } = this.#query;
    if (this.call.has("DUE")) {
      range = range.upTo(yield* this.#latestDue());
    } else if (this.call.has("LAG")) {
      throw new Error("ERR syntax error, LAG needs DUE");
    }
    if (this.call.has("PIN") && pin === null) {
      pin = (yield* this.#lanes.first(range, true))?.score ?? null;
    }
    return [{ ...this.#query.window, range: range.upTo(pin) }, pin];
  }

  *#latestDue(): Plan<number> {
    const unit = UNIT_MICROSECONDS[this.call.text("DUE").toUpperCase()];
    if (!unit) {
      throw new Error(`ERR syntax error, DUE takes S, MS or US, got ${quoted(this.call.text("DUE"))}`);
    }
    const lag = wholeNumber("LAG", this.call.text("LAG", "0"));
    const [seconds, microseconds] = yield* ask<Field[]>({
      name: "TIME",
      args: [],
      key: this.call.key,
      readOnly: false,
    });
    return (Number(seconds) * 1e6 + Number(microseconds) - lag * 1e3) / unit;
  }

  *#cut(window: Window, pin: number | null): Plan<RawPage> {
    const { call } = this;
    const { size } = this.#query;
    const last = call.has("FOLLOW") ? yield* this.#lanes.last(window, call.options.PREFIX) : null;
    window = call.isFromNow ? { ...window, start: last } : window;
    let skip = this.#query.offset;
    if (call.has("AROUND")) {
      const counts = yield* this.#count(window);
      if (counts.total === null) {
        throw this.#overBudget("AROUND");
      } else if (counts.centre === undefined) {
        return this.#finish({ rows: [], edge: null, hasMore: false }, pin, counts);
      }
      skip = Math.max(0, Math.min(counts.centre - Math.floor((size - 1) / 2), counts.total - size));
    }
    window = skip > 0 ? yield* this.#skip(window, skip) : window;
    const counts = call.has("WITHINFO") ? yield* this.#count(window) : null;
    const taken = yield* call.has("FOLLOW") ? this.#takeThrough(window, last) : this.#take(window);
    if (!call.keep) {
      yield* this.#lookups.addValues(this.#patterns, taken.rows);
    }
    return this.#finish(taken, pin, counts);
  }

  #scan(window: Window, spare = 0): Scan {
    // With DISTINCT an entry counts once for each key, as it does in the module.
    const budget = Math.floor(
      this.#query.maxScan / (this.call.has("DISTINCT") ? this.layout.keys.length : 1),
    );
    return new Scan(this.#lanes, this.#tests, window, Math.max(budget, 1) + spare);
  }

  *#take(window: Window): Plan<Taken> {
    const scan = this.#scan(window);
    const { size } = this.#query;
    const rows = yield* scan.take(size + 1);
    const edge = rows.length > size ? rows[size - 1]! : scan.hasEnded ? null : scan.window.start;
    return { rows: rows.slice(0, size), edge, hasMore: edge !== null || window.until !== null };
  }

  /**
   * A follower's page, which stops at what was the last entry before any lane was read. Otherwise a new entry
   * in a lane that is read late would move the cursor past an earlier one that came just after its own lane
   * was read.
   */
  *#takeThrough(window: Window, last: Entry | null): Plan<Taken> {
    if (!last || isBehind(window, last)) {
      return { rows: [], edge: window.start, hasMore: false };
    }
    const taken = yield* this.#take({
      ...window,
      range: window.range.startingAt(last.score, !window.descending),
    });
    const lastRow = taken.rows.at(-1);
    return {
      ...taken,
      edge: taken.edge ?? (lastRow && precedes(last, lastRow, window.descending) ? lastRow : last),
    };
  }

  *#skip(window: Window, skip: number): Plan<Window> {
    if (skip > this.#query.maxScan) {
      throw this.#overBudget("OFFSET");
    }
    const scan = this.#scan({ ...window, until: null }, 1);
    while (skip > 0 && scan.canGoOn) {
      const rows = (yield* scan.step(Math.min(skip, this.#lanes.mostRows))).slice(0, skip);
      window = { ...window, start: rows.at(-1) ?? window.start };
      skip -= rows.length;
    }
    if (skip > 0 && !scan.hasEnded) {
      throw this.#overBudget("OFFSET");
    }
    return window;
  }

  *#count(window: Window): Plan<Counts> {
    const infos = yield* this.#lanes.infos(window);
    const unknown = { total: null, behind: Number(infos.some((info) => info.hasPrev)) };
    const total = infos.reduce((sum, info) => sum + (info.total ?? Infinity), 0);
    if (total < Infinity && this.#tests.length === 0) {
      return { total, behind: infos.reduce((sum, info) => sum + info.offset!, 0) };
    } else if (total > this.#query.maxScan) {
      return unknown;
    }

    const scan = this.#scan({ ...window, start: null, until: null }, 1);
    const around = this.call.options.AROUND as Buffer | string | undefined;
    const counts = { total: 0, behind: 0, centre: undefined as number | undefined };
    while (scan.canGoOn) {
      for (const row of yield* scan.step(this.#lanes.mostRows)) {
        counts.centre =
          around !== undefined && row.member.equals(Buffer.from(around)) ? counts.total : counts.centre;
        counts.total += this.#copies(row);
        counts.behind += isBehind(window, row) ? this.#copies(row) : 0;
      }
    }
    return scan.hasEnded ? counts : unknown;
  }

  #copies(row: Row): number {
    return this.call.has("DISTINCT") ? 1 : row.keys!.length;
  }

  #inKeyOrder(row: Row): Row {
    if (row.keys!.length > 1) {
      const holders = new Set(row.keys!.map(identity));
      row.keys = this.layout.keys.filter((key) => holders.has(identity(key)));
    }
    return row;
  }

  #overBudget(option: string): Error {
    const advice = "raise that or page with a cursor";
    return new Error(`ERR ${option} needs more than MAXSCAN (${this.#query.maxScan}) allows, ${advice}`);
  }

  #finish({ rows, edge, hasMore }: Taken, pin: number | null, counts: Counts | null): RawPage {
    const cursorOf = (entry: Entry | null | undefined) =>
      entry ? encode(entry, this.#query.rev, pin) : null;
    rows = (this.#query.isBackward ? rows.toReversed() : rows).map((row) => this.#inKeyOrder(row));
    if (this.call.has("WITHCURSORS")) {
      rows.forEach((row) => (row.cursor = cursorOf(row)!));
    }
    const way = (["script", "native"] as const).find((each) => this.#used.has(each)) ?? "module";
    const page: RawPage = { rows, cursor: cursorOf(edge), way };
    if (counts && this.call.has("WITHINFO")) {
      const { total, offset, hasPrev, hasNext } = this.#place(counts, rows, hasMore);
      page.info = { total, offset, first: cursorOf(rows[0]), last: cursorOf(rows.at(-1)), hasPrev, hasNext };
    }
    return page;
  }

  #place(counts: Counts, rows: Row[], hasMore: boolean): Omit<Info, "first" | "last"> {
    const { isBackward } = this.#query;
    if (counts.total === null) {
      const [hasPrev, hasNext] = isBackward ? [hasMore, counts.behind > 0] : [counts.behind > 0, hasMore];
      return { total: null, offset: null, hasPrev, hasNext };
    }
    const covered = rows.reduce((sum, row) => sum + this.#copies(row), 0);
    // Entries may have come since they were counted.
    const total = Math.max(counts.total, counts.behind + covered);
    const offset = isBackward ? total - counts.behind - covered : counts.behind;
    return { total, offset, hasPrev: offset > 0, hasNext: offset + covered < total };
  }
}
