// A walk without an end, as turns for a pager to take.

import { InvalidCallError } from "../errors.js";
import type { Call } from "./call.js";
import { type Cursor, decodeOptional, encode, hasGap } from "./cursor.js";
import { LookBack } from "./look-back.js";
import type { Planner } from "./planner.js";
import type { Plan, Request } from "./rounds.js";
import { type RawPage, type Row, withCursors } from "./rows.js";
import { LIMITS, willRecur } from "./spec.js";
import { Trail } from "./trail.js";

export interface Pace {
  backlog: number | null;
  lookBack: number;
  poll: number;
}

export class Following {
  /** A turn leaves its pages here, also if it then fails. */
  readonly pages: RawPage[] = [];
  /** This is the call that the pages answer. */
  readonly given: Call;
  readonly #lookBack: LookBack | null;
  readonly #trail: Trail;
  #call: Call;
  #backlog: number | null;
  #hasStarted = false;
  #hasGap = false;
  #keepFailed = false;
  #way = "";

  constructor(
    private readonly planner: Planner<unknown>,
    call: Call,
    pace: Pace,
  ) {
    check(call, pace);
    this.#backlog = pace.backlog;
    this.given =
      pace.backlog === null ? call : call.changed({ [call.has("REV") ? "BEFORE" : "CURSOR"]: "0" });
    // Only one node knows the follower's moment, and a replica that lags would hide late entries.
    const keep = call.keep && ((row: Row) => this.#keep(row));
    this.#call = planner.open(this.given).with({ onPrimary: true, keep });
    this.#call = call.has("INORDER") ? this.#call : this.#call.changed({ WITHSCORES: true });
    const serve = (reading: Call) => planner.read(reading);
    this.#lookBack = call.has("INORDER")
      ? null
      : new LookBack(serve, this.#call, pace.lookBack, 2 * pace.poll);
    this.#trail = new Trail(call.isDescending);
  }

  /** Says whether the follower has moved. */
  *turn(): Plan<boolean> {
    if (!this.#hasStarted) {
      yield* this.#start();
    }
    const start = this.#position();
    const page = yield* this.planner.read(this.#call);
    const hasMoved = this.#moveTo(page.cursor);
    const at = this.#position();
    this.#way = page.way;
    if (!at || !this.#lookBack) {
      this.pages.push(page);
      return hasMoved;
    }
    const [lookBack, isLost] = [this.#lookBack, hasGap(start, at)];
    const hasHistory = Boolean(start?.moment) && !isLost;
    const repeats = this.#trail.repeatsBefore(page.rows, hasHistory, page.rows.length >= this.#pageSize());
    this.#hasGap ||= isLost || repeats.length > 0;
    if (start) {
      this.#addLatePages(repeats, page, start);
    }
    const rows = lookBack.takeIn(page.rows, Boolean(at.moment) && !hasHistory);
    try {
      yield* lookBack.look(at, Boolean(at.moment), !hasMoved);
    } finally {
      // A cursor with the server's moment would pass over what the follower has yet to deliver by itself.
      this.#handOut({ ...page, rows }, !lookBack.hasGap && lookBack.late.length === 0);
    }
    this.#addLatePages(lookBack.late, page, at);
    return hasMoved;
  }

  /** To fix `$` at a later time would lose what came meanwhile. */
  endsAt(error: Error): boolean {
    return this.#keepFailed || this.#call.isFromNow || willRecur(error) || error instanceof InvalidCallError;
  }

  /** It is null if no one node can tell when there is a page. */
  waitingRequest(seconds: number): Request | null {
    return this.#way === "module" && this.planner.isOneCommand(this.#call)
      ? this.#call.forWaiting(seconds)
      : null;
  }

  *#start(): Plan<void> {
    if (this.#backlog !== null) {
      this.#moveTo(yield* this.#beforeBacklog(this.#backlog));
      this.#backlog = null;
    } else if (this.#call.isFromNow) {
      this.#moveTo((yield* this.planner.read(this.#call)).cursor);
    }
    const start = this.#position();
    if (start && this.#lookBack) {
      this.#trail.start(start, yield* this.#lookBack.start(start));
    }
    this.#hasStarted = true;
  }

  /** The cursor of the entry before the newest `backlog`, if there is one. */
  *#beforeBacklog(backlog: number): Plan<string | null> {
    const rev = this.#call.has("REV");
    const ends = { CURSOR: undefined, BEFORE: rev ? undefined : "0" };
    let call: Call | null = this.#call.changed({
      ...ends,
      FOLLOW: undefined,
      WITHINFO: undefined,
      WITHSCORES: true,
    });
    while (call) {
      const { rows, cursor }: RawPage = yield* this.planner.read(call);
      if (rows.length > backlog) {
        return encode(rows.at(rev ? backlog : -1 - backlog)!, { rev });
      }
      call = call.next(cursor);
      backlog -= rows.length;
    }
    return null;
  }

  /** A late entry does not move the follower, so all its cursors have the follower's `place`. */
  #addLatePages(late: Row[], own: RawPage, place: Cursor): void {
    while (late.length > 0) {
      const [rows, text] = [late.splice(0, this.#pageSize()), encode(place, place)];
      rows.forEach((row) => (row.cursor = this.#call.has("WITHCURSORS") ? text : undefined));
      const page = { ...own, rows: this.#call.has("BEFORE") ? rows.reverse() : rows };
      this.#handOut(
        withCursors(page, () => text),
        false,
      );
    }
  }

  #handOut(page: RawPage, keepsMoment: boolean): void {
    if (page.rows.length > 0) {
      this.pages.push({
        ...this.#trail.handOut(page, this.#call.has("BEFORE"), keepsMoment),
        gap: this.#hasGap,
      });
      this.#hasGap = false;
    }
  }

  #pageSize(): number {
    return Number(this.#call.text("COUNT", `${LIMITS.defaultCount}`));
  }

  #position(): Cursor | null {
    return decodeOptional(this.#call.text(this.#call.startOption), this.#call.has("REV"));
  }

  #moveTo(cursor: string | null): boolean {
    const moved = this.#call.next(cursor ?? "0");
    this.#call = moved ?? this.#call;
    return moved !== null;
  }

  #keep(row: Row): unknown {
    this.#keepFailed = true;
    const verdict = this.given.keep!(row);
    this.#keepFailed = false;
    return verdict;
  }
}

function check(call: Call, { backlog, ...times }: Pace): void {
  if (call.isFromNow && call.isDescending) {
    throw new InvalidCallError(
      'this follower faces the past: use before: "$" with rev, and cursor: "$" without',
    );
  }
  for (const [name, time] of Object.entries(times)) {
    if (!(Number.isFinite(time) && time >= 0)) {
      throw new InvalidCallError(`${name} must be a number of milliseconds from 0 up, got ${time}`);
    }
  }
  if (backlog !== null && !(Number.isInteger(backlog) && backlog >= 0)) {
    throw new InvalidCallError(`backlog must be a whole number from 0 up, got ${backlog}`);
  } else if (backlog !== null && call.has(call.startOption)) {
    throw new InvalidCallError("backlog says where to start, so it cannot be used with cursor or before");
  }
}
