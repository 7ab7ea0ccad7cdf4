// A walk without an end, as turns for a pager to take.

import { InvalidCallError } from "../errors.js";
import type { Call } from "./call.js";
import { type Cursor, decode, encode, isBlank } from "./cursor.js";
import { LookBack } from "./look-back.js";
import type { Planner } from "./planner.js";
import type { Plan, Request } from "./rounds.js";
import type { RawPage, Row } from "./rows.js";
import { LIMITS, willRecur } from "./spec.js";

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
  #call: Call;
  #backlog: number | null;
  #hasStarted = false;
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
  }

  /** Says whether the follower has moved. */
  *turn(): Plan<boolean> {
    if (!this.#hasStarted) {
      yield* this.#start();
    }
    const hadMoment = this.#position()?.moment;
    const page = yield* this.planner.read(this.#call);
    const hasMoved = this.#moveTo(page.cursor);
    const at = this.#position();
    this.#way = page.way;
    if (!at || !this.#lookBack) {
      this.pages.push(page);
      return hasMoved;
    }
    const hasHistory = Boolean(at.moment);
    this.pages.push({
      ...page,
      rows: this.#lookBack.takeIn(page.rows, hasHistory && (at.hasGap! || !hadMoment)),
    });
    yield* this.#lookBack.look(at, hasHistory, !hasMoved);
    this.#addLatePages(page, this.#lookBack.late);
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
      yield* this.#lookBack.start(start);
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

  /** A late entry does not move the follower, so its cursor is the follower's own. */
  #addLatePages(page: RawPage, late: Row[]): void {
    while (late.length > 0) {
      const rows = late.splice(0, Number(this.#call.text("COUNT", `${LIMITS.defaultCount}`)));
      rows.forEach((row) => (row.cursor = this.#call.has("WITHCURSORS") ? page.cursor! : undefined));
      this.pages.push({ ...page, rows: this.#call.has("BEFORE") ? rows.reverse() : rows });
    }
  }

  #position(): Cursor | null {
    const text = this.#call.text(this.#call.startOption);
    return isBlank(text) ? null : decode(text, this.#call.has("REV"));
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
