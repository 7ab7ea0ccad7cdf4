// The copy of a key that a snapshot pages.

import { randomBytes } from "node:crypto";
import { SnapshotLostError } from "../errors.js";
import type { Page } from "../page.js";
import type { Call } from "./call.js";
import type { Planner } from "./planner.js";
import { type Argument, ask, type Plan, type Request } from "./rounds.js";
import { slotOf } from "./slots.js";

/** One script makes the copy and sets its expiry, so that no crash can leave it there for ever. */
const MAKE = `local size = redis.call('ZRANGESTORE', KEYS[1], KEYS[2], ARGV[1], ARGV[2], 'BYSCORE')
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return size`;

export class Copy<T> {
  readonly key: Buffer;
  size = 0;

  constructor(
    private readonly planner: Planner<T>,
    private readonly source: Buffer,
    private readonly ttl: number,
  ) {
    if (planner.ways.pinned === "native") {
      throw new TypeError("the native way only reads, so it cannot make a snapshot");
    } else if (!Number.isInteger(ttl) || ttl < 1 || ttl > 1e12) {
      throw new RangeError("a snapshot's ttl must be a whole number of milliseconds, from 1 to 10^12");
    }
    this.key = nameBeside(source);
  }

  *make(low: string, high: string): Plan<void> {
    this.size = Number(
      yield* ask(this.#write("EVAL", MAKE, "2", this.key, this.source, low, high, `${this.ttl}`)),
    );
  }

  *page(call: Call): Plan<Page<T>> {
    const page = yield* this.planner.page(call.with({ keys: [this.key], onPrimary: true }));
    // Nothing makes the copy again. So if it is there after the page was read, it was there throughout.
    if (this.size > 0 && Number(yield* ask(this.#write("PEXPIRE", this.key, `${this.ttl}`))) === 0) {
      throw new SnapshotLostError(
        "the snapshot's copy is gone: it expired, was evicted, or was lost in a failover",
      );
    }
    return page;
  }

  /** A failure is ignored, since the copy also expires. */
  *remove(): Plan<void> {
    yield [this.#write("UNLINK", this.key)];
  }

  #write(name: string, ...args: Argument[]): Request {
    return { name, args, key: this.key, readOnly: false };
  }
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
