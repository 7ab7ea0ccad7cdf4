// Lists a range and then gives each change to it. Where the server has lost those, it lists again.

import { InvalidCallError, refusal } from "../errors.js";
import type { Change, ChangesPage } from "../page.js";
import type { Call } from "./call.js";
import { isBlank, trimmed } from "./cursor.js";
import type { Planner } from "./planner.js";
import { Reader } from "./reader.js";
import { type Plan, type Request, successes } from "./rounds.js";
import { type Field, readScore } from "./rows.js";
import { kindOf } from "./spec.js";

const NEEDS_MODULE = "CHANGES needs the module";

type Reply = [cursor: Buffer, rows: Field[][], info: Field[] | Record<string, Field>];

export class Changes<T> extends Reader<ChangesPage<T>> {
  #hasCaughtUp = false;

  constructor(
    private readonly planner: Planner<T>,
    call: Call,
  ) {
    if ((planner.ways.pinned ?? "module") !== "module") {
      throw refusal(NEEDS_MODULE);
    } else if (call.keys.length > 1 || !planner.isOneCommand(call)) {
      throw new InvalidCallError("changes takes one key, and neither keep nor patterns of other slots");
    }
    let start = call.text("CURSOR", "0");
    if (planner.sealer && !isBlank(start) && trimmed(start) !== "$") {
      start = planner.sealer.openChanges(start, call.scope);
    }
    super(call.changed({ CURSOR: start, WITHINFO: true }));
  }

  *turn(): Plan<boolean> {
    const replies = yield [ofChanges(this.call.forModule())];
    if (kindOf(replies[0]) === "unavailable") {
      throw refusal(NEEDS_MODULE);
    } else if (kindOf(replies[0]) === "historyLost") {
      this.call = this.call.changed({ CURSOR: "0" });
    }
    const [place, rows, info] = successes(replies)[0] as Reply;
    const [reset, plain] = [isBlank(this.call.text("CURSOR")), place.toString()];
    const caughtUp = Number(Object.values(info).at(-1)) === 0;
    if (rows.length > 0 || reset || (caughtUp && !this.#hasCaughtUp)) {
      const cursor = this.planner.sealer?.sealChanges(plain, this.call.scope) ?? plain;
      this.pages.push({ items: rows.map((fields) => this.#change(fields)), cursor, reset, caughtUp });
      this.#hasCaughtUp = caughtUp;
    }
    this.call = this.call.changed({ CURSOR: plain });
    return !caughtUp;
  }

  waitingRequest(seconds: number): Request {
    return ofChanges(this.call.forWaiting(seconds));
  }

  /** To fix `$` at a later time would lose what came meanwhile. A member that is no text would only come again. */
  override endsAt(error: Error): boolean {
    return super.endsAt(error) || trimmed(this.call.text("CURSOR")) === "$" || error instanceof TypeError;
  }

  #change([member, score, ...values]: Field[]): Change<T> {
    const row = {
      member: member as Buffer,
      score: 0,
      values: values.length > 0 ? (values as Buffer[]) : undefined,
    };
    return { ...this.planner.itemReader(this.call)(row), score: score === null ? null : readScore(score) };
  }
}

function ofChanges(request: Request): Request {
  return { ...request, args: [...request.args, "CHANGES"] };
}
