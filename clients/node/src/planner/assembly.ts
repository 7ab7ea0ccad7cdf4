// A page that no single command can give: one across slots, or one with `keep`.
//
// It is put together from many reads, between which others write. It is still exact for every entry that
// stays, since each read starts from a position in the order and never from a rank.

import { quoted, refusal } from "../errors.js";
import type { Way } from "../page.js";
import { Call, type Filter, hasList } from "./call.js";
import { infoOf } from "./counts.js";
import { decode, encode } from "./cursor.js";
import { checkLimits, type Layout } from "./layout.js";
import { checkPattern, Lookups } from "./lookups.js";
import { Lanes } from "./merge.js";
import { type Entry, identity, NOTHING, type Range } from "./order.js";
import { ask, type Plan, together } from "./rounds.js";
import type { Field, RawPage, Row } from "./rows.js";
import { Selector } from "./selection.js";
import { kindOf } from "./spec.js";
import type { Ways } from "./ways.js";
import { type Query, queryOf, wholeNumber, type Window } from "./window.js";

const UNIT_MICROSECONDS: Partial<Record<string, number>> = { S: 1e6, MS: 1e3, US: 1 };
/** A command may ask for this many rows even if the page is smaller. */
const BATCH_ROWS = 1000;

/** If a server's limits refuse the batches or the lists that save rounds, it does without them. */
export function* assemble(call: Call, layout: Layout, ways: Ways): Plan<RawPage> {
  const assembly = new Assembly(call, layout, ways);
  try {
    return yield* assembly.page(false);
  } catch (error) {
    if (kindOf(error) !== "overLimit") {
      throw error;
    }
    return yield* assembly.page(true);
  }
}

class Assembly {
  readonly #query: Query;
  readonly #lookups = new Lookups((call) => this.#serve(call));
  readonly #used = new Set<Way>();
  /** No lane reads these GET patterns, so the pager must. */
  readonly #patterns: Buffer[];

  constructor(
    private readonly call: Call,
    private readonly layout: Layout,
    private readonly ways: Ways,
  ) {
    this.#query = queryOf(call);
    this.#patterns = layout.servesValues(call) ? [] : call.patterns;
    checkLimits(call);
    this.#patterns.forEach((pattern) => checkPattern("GET", pattern));
    if (call.has("SNAPSHOT") && layout.lanes.size > 1) {
      throw refusal("SNAPSHOT needs all the paged keys in one slot");
    }
  }

  *page(isFrugal: boolean): Plan<RawPage> {
    const { layout } = this;
    const { maxScan, size, rev, window } = this.#query;
    const share = Math.floor(maxScan / layout.keys.length);
    const mostListed = isFrugal || layout.isNative ? -1 : share;
    const filters = yield* together(this.call.filters.map((each) => this.#prepare(each, mostListed)));
    const prepared = this.call.with({
      filters,
      patterns: this.#patterns.length > 0 ? [] : this.call.patterns,
    });
    if (layout.isOneCommand(prepared)) {
      const page = yield* this.#serve(prepared);
      yield* this.#lookups.addValues(this.#patterns, page.rows);
      return page;
    }

    // A long list is not worth sending to every lane.
    const isSplit = layout.lanes.size > 1;
    const long = filters.filter(
      (it) => isSplit && hasList(it) && new Set(it.operands.map(identity)).size > mostListed,
    );
    const [call, scores] = yield* this.#fixSnapshot(prepared);
    const laneCalls = layout.laneCalls(
      call.with({ filters: filters.filter((each) => !long.includes(each)) }),
    );
    const lanes = new Lanes(
      laneCalls,
      (lane) => this.#serve(lane),
      isFrugal ? size : Math.max(size, BATCH_ROWS),
    );
    const [range, pin] = yield* this.#fixRange(lanes, scores);

    const own = filters.filter((filter) => long.includes(filter) || !layout.isServed(filter));
    const source = { lanes, tests: own.map((filter) => this.#lookups.testOf(filter)), budget: maxScan };
    if (call.has("DISTINCT") && isSplit) {
      source.tests.push((rows) => this.#lookups.testDistinct(layout.keys, range, rev, rows));
      // An entry is then looked up in each key, and counts that often, as it does in the module.
      source.budget = Math.max(share, 1);
    }
    if (call.keep) {
      source.tests.push((rows) => this.#testKeep(rows));
    }
    return yield* this.#finish(new Selector(call, this.#query, source), { ...window, range }, pin);
  }

  *#serve(call: Call): Plan<RawPage> {
    const page = yield* this.ways.serve(call);
    this.#used.add(page.way);
    return page;
  }

  *#prepare(filter: Filter, mostListed: number): Plan<Filter> {
    return this.layout.isServed(filter) ? filter : yield* this.#lookups.prepare(filter, mostListed);
  }

  *#testKeep(rows: Row[]): Plan<Row[]> {
    yield* this.#lookups.addValues(this.#patterns, rows);
    return rows.filter((row) => this.call.keep!(this.#inKeyOrder(row)));
  }

  /** ASOF makes all reads use one snapshot. Empty keys give no name for it, and need none. */
  *#fixSnapshot(call: Call): Plan<[Call, Range]> {
    let ASOF = this.#query.snapshot;
    if (call.has("SNAPSHOT") && !ASOF) {
      const options = { SNAPSHOT: true, COUNT: "1", WITHCURSORS: true } as const;
      ASOF = (yield* this.#serve(new Call({ keys: call.keys, options, onPrimary: true }))).rows[0]?.cursor;
    }
    return [call.changed({ ASOF }), call.has("SNAPSHOT") && !ASOF ? NOTHING : this.#query.window.range];
  }

  /** Applies DUE and PIN, which must be the same for all lanes. */
  *#fixRange(lanes: Lanes, range: Range): Plan<[Range, number | null]> {
    const { call } = this;
    let { pin } = this.#query;
    if (call.has("DUE")) {
      const unit = UNIT_MICROSECONDS[call.text("DUE").toUpperCase()];
      if (!unit) {
        throw refusal(`syntax error, DUE takes S, MS or US, got ${quoted(call.text("DUE"))}`);
      }
      const lag = wholeNumber("LAG", call.text("LAG", "0"));
      const [seconds, micros] = yield* ask<Field[]>({
        name: "TIME",
        args: [],
        key: call.key,
        readOnly: false,
      });
      range = range.upTo((Number(seconds) * 1e6 + Number(micros) - lag * 1e3) / unit);
    }
    if (call.has("PIN") && pin === null) {
      pin = (yield* lanes.first({ range, start: null, until: null, descending: true }))?.score ?? null;
    }
    return [range.upTo(pin), pin];
  }

  #inKeyOrder(row: Row): Row {
    if (row.keys!.length > 1) {
      const holders = new Set(row.keys!.map(identity));
      row.keys = this.layout.keys.filter((key) => holders.has(identity(key)));
    }
    return row;
  }

  *#finish(selector: Selector, window: Window, pin: number | null): Plan<RawPage> {
    const { call } = selector;
    const page = yield* selector.select(window);
    const marks = {
      rev: this.#query.rev,
      pin,
      moment: call.has("ASOF") ? decode(call.text("ASOF")).moment : null,
    };
    const cursorOf = (entry: Entry | null | undefined) => (entry ? encode(entry, marks) : null);
    const rows = (this.#query.isBackward ? page.rows.toReversed() : page.rows).map((row) =>
      this.#inKeyOrder(row),
    );
    if (!call.keep) {
      yield* this.#lookups.addValues(this.#patterns, rows);
    }
    if (call.has("WITHCURSORS")) {
      rows.forEach((row) => (row.cursor = encode(row, marks)));
    }
    const info = call.has("WITHINFO")
      ? { ...(yield* infoOf(selector, window, page)), first: cursorOf(rows[0]), last: cursorOf(rows.at(-1)) }
      : undefined;
    const way = (["script", "native"] as const).find((each) => this.#used.has(each)) ?? "module";
    return { rows, cursor: cursorOf(page.resume), info, way };
  }
}
