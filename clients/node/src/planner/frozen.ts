// A key as it was at one moment: from the server's history where it has one, and else from a copy.

import { randomBytes } from "node:crypto";
import { COPY_SCRIPT } from "../embedded.js";
import { asInvalidCall, InvalidCallError, refusal } from "../errors.js";
import type { Page } from "../page.js";
import { Call, type Words } from "./call.js";
import { decode, encode } from "./cursor.js";
import { EVERYTHING, NOTHING, Range } from "./order.js";
import type { Planner } from "./planner.js";
import { type Argument, ask, type Plan, type Request } from "./rounds.js";
import { type Field, type RawPage, withCursors } from "./rows.js";
import { slotOf } from "./slots.js";
import { kindOf } from "./spec.js";
import { rangeOf } from "./window.js";

export class Frozen<T> {
  size = 0;
  #range = EVERYTHING;
  // It has either a cursor that names the server's snapshot, or the key of a copy.
  #name?: string;
  #copy?: Buffer;

  constructor(
    private readonly planner: Planner<T>,
    private readonly key: Buffer,
    private readonly ttl: number,
  ) {
    if (planner.ways.pinned === "native") {
      throw new InvalidCallError("the native way only reads, so it cannot make a snapshot");
    } else if (!Number.isInteger(ttl) || ttl < 1 || ttl > 1e12) {
      throw asInvalidCall(
        new RangeError("a snapshot's ttl must be a whole number of milliseconds, from 1 to 10^12"),
      );
    }
  }

  *open(min: string | undefined, max: string | undefined, mustCopy: boolean): Plan<void> {
    try {
      const { low, high } = (this.#range = Range.parse(min, max));
      if (mustCopy || !(yield* this.#openInHistory())) {
        this.#copy = nameBeside(this.key);
        const args = [COPY_SCRIPT, "2", this.#copy, this.key, String(low), String(high), `${this.ttl}`];
        this.size = Number((yield* ask<Field[]>(this.#write("EVAL", ...args)))[0]);
      }
    } catch (error) {
      throw this.planner.explained(error);
    }
  }

  *page(call: Call): Plan<Page<T>> {
    const { planner } = this;
    try {
      const opened = planner
        .open(call)
        .with({ onPrimary: true })
        .changed({ SNAPSHOT: undefined, ASOF: undefined });
      if (this.size === 0) {
        return planner.present(yield* planner.read(within(opened, NOTHING)), call);
      }
      return planner.present(
        yield* this.#copy ? this.#fromCopy(opened, this.#copy) : this.#fromHistory(opened),
        call,
      );
    } catch (error) {
      throw planner.explained(error);
    }
  }

  /** A failure is ignored, since the copy also expires. */
  *close(): Plan<void> {
    if (this.#copy) {
      yield [this.#write("UNLINK", this.#copy)];
    }
  }

  #first(more: Words): Plan<RawPage> {
    const options = { SNAPSHOT: true, ASOF: this.#name, COUNT: "1", ...more } as const;
    return this.planner.read(within(new Call({ keys: [this.key], options, onPrimary: true }), this.#range));
  }

  *#openInHistory(): Plan<boolean> {
    try {
      const { first, total } = (yield* this.#first({ WITHINFO: true })).info!;
      [this.#name, this.size] = [first ?? undefined, total!];
      return true;
    } catch (error) {
      if (kindOf(error) !== "noHistory") {
        throw error;
      }
      return false;
    }
  }

  /** It answers as a copy would: ranks start in the range, and cursors are mere positions. */
  *#fromHistory(call: Call): Plan<RawPage> {
    const page = yield* this.planner.read(
      within(call, this.#range).changed({ SNAPSHOT: true, ASOF: this.#name }),
    );
    if (call.has("WITHRANKS") && (this.#range.isBelow(-Infinity) || this.#range.isAbove(Infinity))) {
      const [first] = (yield* this.#first({ WITHRANKS: true, REV: call.options.REV })).rows;
      page.rows.forEach((row) => (row.rank! -= first!.rank!));
    }
    return withCursors(page, (text) => {
      const cursor = decode(text);
      return encode(cursor, { ...cursor, moment: null });
    });
  }

  *#fromCopy(call: Call, copy: Buffer): Plan<RawPage> {
    const page = yield* this.planner.read(call.with({ keys: [copy] }));
    // Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
    if (Number(yield* ask(this.#write("PEXPIRE", copy, `${this.ttl}`))) === 0) {
      throw refusal("snapshot lost, its copy expired, was evicted, or was lost in a failover");
    }
    page.rows.forEach((row) => (row.keys &&= [this.key]));
    return page;
  }

  #write(name: string, ...args: Argument[]): Request {
    return { name, args, key: this.key, readOnly: false };
  }
}

function within(call: Call, range: Range): Call {
  const { low, high } = rangeOf(call).within(range);
  return call.changed({ MIN: String(low), MAX: String(high) });
}

/** A new name in the key's slot. It starts with the key, so that ACL patterns cover it. */
function nameBeside(key: Buffer): Buffer {
  const slot = slotOf(key);
  const stem = `:snapshot:${randomBytes(8).toString("hex")}`;
  for (let number = 0; ; number++) {
    const name = Buffer.concat([key, Buffer.from(`${stem}:${number}`)]);
    if (slotOf(name) === slot) {
      return name;
    }
  }
}
