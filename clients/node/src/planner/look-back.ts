// Finds the entries that land behind a follower, where the server has no history to tell of them.
//
// The follower remembers what it has delivered lately, and reads that part of the keys again to see what is
// new. Reading all of it at each poll would cost too much. So it counts that part first, and reads only the
// stretches whose count has changed. A removal can hide an arrival from a count, so each stretch is also read at
// a notice that nothing else explains, once in `duration` unless the keys are quiet, and just before it is forgotten.

import type { Call } from "./call.js";
import { decode } from "./cursor.js";
import { Bound, compare, type Entry, entryIdentity, EVERYTHING, identity } from "./order.js";
import type { Hint } from "./reader.js";
import { onPrimary } from "./replicas.js";
import { type Plan, read, successes } from "./rounds.js";
import type { RawPage, Row } from "./rows.js";
import { kindOf } from "./spec.js";
import { FEWEST_REMEMBERED, MOST_REMEMBERED, type Stretch, Stretches } from "./stretches.js";
import { type Window, withCursorsOf } from "./window.js";

const READ_ROWS = 250;
/** At its start it takes in the cursor's whole tie, up to this many entries. */
const MOST_AT_START = 5000;
/** A follower that has not caught up looks back this much later. */
const BUSY_MS = 1000;

export class LookBack {
  /** The follower takes its late entries from here. They outlast a look that fails. */
  readonly late: Row[] = [];
  hasGap = false;
  owesLook = false;
  readonly #call: Call;
  readonly #descending: boolean;
  /** The server may yet deliver these entries, which a look after a gap has found first. */
  readonly #found = new Set<string>();
  #memory: Stretches;
  #rowsOfARead = READ_ROWS;
  #lookedAt = -Infinity;
  /** The keys may have been written until this time. */
  #writtenAt = 0;
  /** These two say what has come since the last look. */
  #hasNotice = false;
  #hasRows = false;
  /** The latest count took in this whole tie, also those of its entries that lay ahead of the follower. */
  #countedTie: number | null = null;

  constructor(
    private readonly serve: (call: Call) => Plan<RawPage>,
    call: Call,
    private readonly duration: number,
    private readonly interval: number,
  ) {
    this.#call = call.changed({ FOLLOW: undefined, WITHINFO: undefined, WITHCURSORS: undefined });
    this.#descending = call.isDescending;
    this.#memory = new Stretches(null, this.#descending, performance.now());
  }

  /** The entries just behind the first position count as delivered. It gives them, and the one at it. */
  *start(position: Entry): Plan<Row[]> {
    const rows: Row[] = [];
    const window: Window = { range: EVERYTHING, start: position, until: null, descending: !this.#descending };
    let isCut = false;
    while (
      window.start &&
      (isCut || (window.start.score === position.score && rows.length < MOST_AT_START))
    ) {
      const batch = yield* this.#read(window, FEWEST_REMEMBERED);
      rows.push(...batch);
      isCut = batch.length === this.#rowsOfARead && rows.length < FEWEST_REMEMBERED;
    }
    const forward = { ...window, start: rows[0] ?? window.start, descending: this.#descending };
    const ahead = yield* this.#read(forward, 1);
    const now = performance.now();
    this.#memory = new Stretches(window.start, this.#descending, now);
    [...rows.reverse(), position].forEach((entry) => this.#memory.add(this.#memory.oldest, entry, now));
    return [...rows, ...ahead.filter((row) => compare(row, position, false) === 0)];
  }

  hear(hint: Hint): void {
    this.#hasNotice ||= hint === "written";
    this.#writtenAt = hint === "quiet" ? this.#writtenAt : performance.now();
  }

  /** Remembers the rows of the follower's own page, and gives those that it has not had yet. */
  takeIn(rows: Row[], hasGap: boolean): Row[] {
    const now = performance.now();
    rows = rows.filter((row) => !this.#found.has(entryIdentity(row)));
    for (const row of rows) {
      const stretch = this.#memory.holderOf(row);
      if (stretch && this.#memory.add(stretch, row, now) && stretch.count !== null) {
        stretch.count += Number(row.score !== this.#countedTie);
      }
    }
    this.hasGap ||= hasGap;
    this.#hasRows ||= rows.length > 0;
    return rows;
  }

  *look(position: Entry, hasHistory: boolean, isCaughtUp: boolean): Plan<void> {
    const [now, memory] = [performance.now(), this.#memory];
    if (isCaughtUp && !this.hasGap) {
      this.#found.clear();
    }
    const isDue = now >= this.#lookedAt + this.interval + (isCaughtUp ? 0 : BUSY_MS);
    if (!isDue && !this.hasGap && memory.size <= MOST_REMEMBERED) {
      this.owesLook = !hasHistory && this.#lookedAt <= this.#writtenAt;
      return;
    }
    memory.split();
    let isCurrent = hasHistory && !this.hasGap;
    if (!hasHistory && !this.hasGap && (yield* this.#readChanged(position, now))) {
      isCurrent = this.#hasRows || this.late.length > 0 || !this.#hasNotice;
    }
    if (!isCurrent) {
      for (const stretch of memory.all) {
        yield* this.#readAgain(stretch, position, now);
      }
      (hasHistory ? this.late : []).forEach((row) => this.#found.add(entryIdentity(row)));
      this.hasGap = false;
    }
    while (memory.oldest.readAt <= now - this.duration || memory.size > MOST_REMEMBERED) {
      if (!(yield* this.#forget(position, hasHistory, now))) {
        break;
      }
    }
    const staleUntil = Math.min(now - this.duration, this.#writtenAt);
    for (const stretch of memory.all.filter(({ readAt }) => readAt <= staleUntil && !hasHistory)) {
      yield* this.#readAgain(stretch, position, now);
      stretch.readAt = now;
    }
    this.#lookedAt = now;
    this.owesLook = this.#hasNotice = this.#hasRows = false;
  }

  /** Goes back from the newest stretch until the rest has its old count. False if it may not count. */
  *#readChanged(position: Entry, now: number): Plan<boolean> {
    const stretches = [...this.#memory.all];
    const { first } = this.#memory.oldest;
    let total = yield* this.#count(first, new Bound(position.score));
    while (total !== null && total !== stretches.reduce((sum, { count }) => sum + (count ?? NaN), 0)) {
      const stretch = stretches.pop()!;
      const rest: number | null =
        stretches.length > 0 ? yield* this.#count(first, new Bound(stretch.first, true)) : 0;
      if (rest !== null && total - rest !== stretch.count) {
        yield* this.#readAgain(stretch, position, now);
        stretch.count = total - rest;
        this.#countedTie = position.score;
      }
      total = rest;
    }
    return total !== null;
  }

  /** Forgets what it may of the oldest stretch, after a last read. Says whether that was all of it. */
  *#forget(position: Entry, hasHistory: boolean, now: number): Plan<boolean> {
    const { oldest } = this.#memory;
    const expired = this.#memory.expired(now - this.duration);
    const last = expired.at(-1);
    const isAll = expired.length === oldest.entries.size && oldest.until !== null;
    const end = new Bound((oldest.until ?? position).score, oldest.until !== null);
    const count = last && !isAll && !hasHistory ? yield* this.#count(last.score, end) : null;
    if (!hasHistory && (last || oldest.readAt <= this.#writtenAt)) {
      yield* this.#readAgain(oldest, position, now);
    }
    oldest.readAt = now;
    if (isAll) {
      this.#memory.all.shift();
    } else if (last) {
      this.#memory.forgetThrough(last);
      oldest.count = count;
      this.#countedTie = position.score;
    }
    return isAll;
  }

  /** The keys' entries from the score `first` to `end`. It is null if the user may not run ZCOUNT. */
  *#count(first: number, end: Bound): Plan<number | null> {
    const ends = (this.#descending ? [end, new Bound(first)] : [new Bound(first), end]).map(String);
    const keys = new Map(this.#call.keys.map((key) => [identity(key), key])).values();
    const replies = yield [...keys].map((key) => onPrimary(read("ZCOUNT", key, ends)));
    return replies.map(kindOf).includes("unavailable")
      ? null
      : successes(replies).reduce((sum: number, count) => sum + Number(count), 0);
  }

  *#readAgain(stretch: Stretch, position: Entry, now: number): Plan<void> {
    const until = stretch.until ?? position;
    const window: Window = { range: EVERYTHING, start: stretch.after, until, descending: this.#descending };
    do {
      const rows = yield* this.#read(window, READ_ROWS);
      this.late.push(
        ...rows.filter((it) => this.#memory.holderOf(it) === stretch && this.#memory.add(stretch, it, now)),
      );
    } while (window.start);
  }

  /** Reads one page in the order of the window, and moves the window's start past it, or at the end to null. */
  *#read(window: Window, rows: number): Plan<Row[]> {
    const reading = withCursorsOf(window, this.#call).changed({
      COUNT: String(Math.min(rows, this.#rowsOfARead)),
    });
    try {
      const page = yield* this.serve(reading);
      window.start = page.cursor ? decode(page.cursor) : null;
      return reading.has("BEFORE") ? page.rows.reverse() : page.rows;
    } catch (error) {
      if (kindOf(error) !== "overLimit" || this.#rowsOfARead === 1) {
        throw error;
      }
      this.#rowsOfARead >>= 1;
      return yield* this.#read(window, rows);
    }
  }
}
