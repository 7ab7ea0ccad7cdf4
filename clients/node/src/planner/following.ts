// A walk without an end, which also gives the entries that land behind it.

import { InvalidCallError } from "../errors.js";
import type { Call } from "./call.js";
import { type Cursor, decodeOptional, encode, hasGap } from "./cursor.js";
import { LookBack } from "./look-back.js";
import type { Planner } from "./planner.js";
import { checkTime, type Hint, Reader } from "./reader.js";
import type { Plan, Request } from "./rounds.js";
import { type RawPage, type Row, withCursors } from "./rows.js";
import { LIMITS } from "./spec.js";
import { Trail } from "./trail.js";

export interface Reach {
  backlog: number | null;
  lookBack: number;
  poll: number;
}

export class Following extends Reader<RawPage> {
  readonly #lookBack: LookBack | null;
  readonly #trail: Trail;
  #backlog: number | null;
  #hasStarted = false;
  #hasGap = false;
  #way = "";

  constructor(
    private readonly planner: Planner<unknown>,
    call: Call,
    { backlog, lookBack, poll }: Reach,
  ) {
    check(call, backlog);
    checkTime("lookBack", lookBack);
    const given = backlog === null ? call : call.changed({ [call.has("REV") ? "BEFORE" : "CURSOR"]: "0" });
    super(planner.open(call.has("INORDER") ? given : given.changed({ WITHSCORES: true })));
    this.#backlog = backlog;
    const serve = (reading: Call) => planner.read(reading);
    this.#lookBack = call.has("INORDER") ? null : new LookBack(serve, this.call, lookBack, 2 * poll);
    this.#trail = new Trail(call.isDescending);
  }

  *turn(hint: Hint): Plan<boolean> {
    if (!this.#hasStarted) {
      yield* this.#start();
    }
    this.#lookBack?.hear(hint);
    const start = this.#position();
    const page = yield* this.planner.read(this.call);
    const hasMoved = this.#moveTo(page.cursor);
    const at = hasMoved ? this.#position() : start;
    this.#way = page.way;
    if (!at || !this.#lookBack) {
      this.pages.push(...(page.rows.length > 0 ? [page] : []));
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
  override endsAt(error: Error): boolean {
    return super.endsAt(error) || this.call.isFromNow;
  }

  override owesTurn(): boolean {
    return this.#lookBack?.owesLook ?? false;
  }

  waitingRequest(seconds: number): Request | null {
    return this.#way === "module" && this.planner.isOneCommand(this.call)
      ? this.call.forWaiting(seconds)
      : null;
  }

  *#start(): Plan<void> {
    if (this.#backlog !== null) {
      this.#moveTo(yield* this.#beforeBacklog(this.#backlog));
      this.#backlog = null;
    } else if (this.call.isFromNow) {
      this.#moveTo((yield* this.planner.read(this.call)).cursor);
    }
    const start = this.#position();
    if (start && this.#lookBack) {
      this.#trail.start(start, yield* this.#lookBack.start(start));
    }
    this.#hasStarted = true;
  }

  /** The cursor of the entry before the newest `backlog`, if there is one. */
  *#beforeBacklog(backlog: number): Plan<string | null> {
    const rev = this.call.has("REV");
    const ends = { CURSOR: undefined, BEFORE: rev ? undefined : "0" };
    let call: Call | null = this.call.changed({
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
      rows.forEach((row) => (row.cursor = this.call.has("WITHCURSORS") ? text : undefined));
      const page = { ...own, rows: this.call.has("BEFORE") ? rows.reverse() : rows };
      this.#handOut(
        withCursors(page, () => text),
        false,
      );
    }
  }

  #handOut(page: RawPage, keepsMoment: boolean): void {
    if (page.rows.length > 0) {
      this.pages.push({
        ...this.#trail.handOut(page, this.call.has("BEFORE"), keepsMoment),
        gap: this.#hasGap,
      });
      this.#hasGap = false;
    }
  }

  #pageSize(): number {
    return Number(this.call.text("COUNT", `${LIMITS.defaultCount}`));
  }

  #position(): Cursor | null {
    return decodeOptional(this.call.text(this.call.startOption), this.call.has("REV"));
  }

  #moveTo(cursor: string | null): boolean {
    const moved = this.call.next(cursor ?? "0");
    this.call = moved ?? this.call;
    return moved !== null;
  }
}

function check(call: Call, backlog: number | null): void {
  if (call.isFromNow && call.isDescending) {
    throw new InvalidCallError(
      'this follower faces the past: use before: "$" with rev, and cursor: "$" without',
    );
  }
  if (backlog !== null && !(Number.isInteger(backlog) && backlog >= 0)) {
    throw new InvalidCallError(`backlog must be a whole number from 0 up, got ${backlog}`);
  } else if (backlog !== null && call.has(call.startOption)) {
    throw new InvalidCallError("backlog says where to start, so it cannot be used with cursor or before");
  }
}
