// From a call to its page: it opens the call's cursors, picks who serves it, and seals the page's.

import { InvalidCursorError } from "../errors.js";
import type { Item, Page, Way } from "../page.js";
import { assemble } from "./assembly.js";
import type { Call } from "./call.js";
import { decode, directionFault, encode, isBlank } from "./cursor.js";
import { Layout } from "./layout.js";
import { asError, type Plan, type Request } from "./rounds.js";
import type { RawPage, Row } from "./rows.js";
import { Sealer } from "./sealing.js";
import { Ways } from "./ways.js";

/** What the planner must know of a client. None of it takes I/O. */
export interface Driver {
  isCluster: boolean;
  keyPrefix: Buffer;
  /** A name for the shard of `key`. */
  nodeOf(key: Buffer): string;
}

export interface Settings {
  way?: Way | null;
  acrossSlots?: boolean;
  secrets?: readonly (string | Buffer)[] | null;
}

export class Planner<T> {
  readonly ways: Ways;
  readonly sealer: Sealer | null;
  latestWay: Way | null;
  readonly #hasSlots: boolean;

  constructor(
    readonly driver: Driver,
    private readonly decodeBytes: (bytes: Buffer) => T,
    { way = null, acrossSlots = false, secrets = null }: Settings = {},
  ) {
    this.ways = new Ways(way, (key) => driver.nodeOf(key));
    this.sealer = secrets === null ? null : new Sealer(secrets);
    this.latestWay = way;
    this.#hasSlots = acrossSlots && driver.isCluster;
  }

  *page(call: Call): Plan<Page<T>> {
    const opened = this.#open(call);
    const layout = this.#layout(call);
    const isOneCommand = !layout || (layout.isOneCommand(call) && !call.keep);
    let page: RawPage;
    try {
      page = yield* isOneCommand ? this.ways.serve(opened) : assemble(opened, layout, this.ways);
    } catch (error) {
      throw this.sealer ? withoutArguments(asError(error)) : error;
    }
    this.latestWay = page.way;
    return this.#present(page, call, opened);
  }

  /** Null if no one node can tell when the call has a page. */
  waitingRequest(call: Call, seconds: number): Request | null {
    return this.#layout(call)?.isOneCommand(call) === false ? null : this.#open(call).forWaiting(seconds);
  }

  item(row: Row, call: Call): Item<T> {
    const item: Item<T> = { member: this.decodeBytes(row.member) };
    if (call.has("WITHSCORES")) {
      item.score = row.score;
    }
    if (row.rank !== undefined) {
      item.rank = row.rank;
    }
    if (row.cursor !== undefined) {
      item.cursor = row.cursor;
    }
    if (call.has("WITHKEYS")) {
      item.keys = row.keys!.map((key) => this.decodeBytes(key.subarray(this.driver.keyPrefix.length)));
    }
    if (row.values) {
      item.values = row.values.map((value) => (value === null ? null : this.decodeBytes(value)));
    }
    return item;
  }

  #layout(call: Call): Layout | null {
    return this.#hasSlots || call.keep
      ? new Layout(call, this.#hasSlots, this.ways.pinned === "native")
      : null;
  }

  /** The call with plain cursors. */
  #open(call: Call): Call {
    if (!this.sealer) {
      return call;
    }
    const plain: Record<string, string> = {};
    for (const option of ["CURSOR", "BEFORE", "UNTIL"]) {
      const text = call.text(option);
      if (!isBlank(text) && text.trim() !== "$") {
        const cursor = this.sealer.open(text, call.scope);
        const fault = directionFault(cursor, call.has("REV"));
        if (fault) {
          throw new InvalidCursorError(`ERR invalid cursor, ${fault}`);
        }
        plain[option] = encode(cursor, call.has("REV"), call.has("FOLLOW") ? null : cursor.pin);
      }
    }
    // A sealed cursor has no room for a moment.
    return call.changed(call.has("FOLLOW") ? { ...plain, INORDER: true } : plain);
  }

  #present({ rows, cursor, info, way }: RawPage, call: Call, opened: Call): Page<T> {
    const { sealer } = this;
    if (sealer) {
      // A position is sealed once for a page. If it has not moved, it keeps the cursor that was given.
      const known = new Map([[opened.text(call.startOption), call.text(call.startOption)]]);
      const sealed = (text: string) =>
        known.get(text) ?? known.set(text, sealer.seal(decode(text), call.scope)).get(text)!;
      rows.forEach((row) => (row.cursor &&= sealed(row.cursor)));
      // The script can spell a score in another way than we do.
      cursor &&= sealed(call.has("FOLLOW") ? encode(decode(cursor), call.has("REV")) : cursor);
      info &&= { ...info, first: info.first && sealed(info.first), last: info.last && sealed(info.last) };
    }
    cursor ??= call.has("FOLLOW") ? "0" : null;
    return {
      items: rows.map((row) => this.item(row, call)),
      cursor,
      done: cursor === null,
      ...(info && { info }),
      way,
    };
  }
}

/** A server's and ioredis's errors can both quote the command, and so the plain cursor. */
function withoutArguments(error: Error & { command?: unknown }): Error {
  delete error.command;
  const [message, quotation] = error.message.split(", with args beginning");
  return quotation === undefined ? error : new Error(message);
}
