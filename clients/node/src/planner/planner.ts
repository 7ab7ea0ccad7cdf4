// From a call to its page: it opens the call's cursors, picks who serves it, and seals the page's.

import { refusal } from "../errors.js";
import type { Item, Page, Way } from "../page.js";
import { assemble } from "./assembly.js";
import type { Call } from "./call.js";
import {
  type Cursor,
  decode,
  decodeOptional,
  directionFault,
  encode,
  hasGap,
  isBlank,
  trimmed,
} from "./cursor.js";
import { explained } from "./explanation.js";
import { Layout } from "./layout.js";
import { obstacle } from "./native.js";
import { entryIdentity } from "./order.js";
import { confirmed } from "./replicas.js";
import type { Plan } from "./rounds.js";
import { type RawPage, type Row, withCursors } from "./rows.js";
import { Sealer } from "./sealing.js";
import { Ways } from "./ways.js";

/** What the planner must know of a client. None of it takes I/O. */
export interface Driver {
  isCluster: boolean;
  keyPrefix: Buffer;
  readsClusterReplicas(): boolean;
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
  readonly #splitsKeys: boolean;

  constructor(
    readonly driver: Driver,
    private readonly decodeBytes: (bytes: Buffer) => T,
    { way = null, acrossSlots = false, secrets = null }: Settings = {},
  ) {
    this.ways = new Ways(way, (key) => driver.nodeOf(key));
    this.sealer = secrets === null ? null : new Sealer(secrets);
    this.latestWay = way;
    this.#hasSlots = acrossSlots && driver.isCluster;
    this.#splitsKeys = acrossSlots && way === "native";
  }

  *page(call: Call): Plan<Page<T>> {
    try {
      const opened = this.open(call);
      const page = yield* this.read(opened);
      if (call.has("FOLLOW") && !call.has("INORDER") && !call.isFromNow) {
        page.gap = hasGap(decodeOptional(opened.text(opened.startOption)), decodeOptional(page.cursor));
      }
      return this.present(page, call);
    } catch (error) {
      throw this.explained(error);
    }
  }

  /** Returns the call with its sealed cursors opened. */
  open(call: Call): Call {
    if (!this.sealer) {
      return call;
    }
    const plain: Record<string, string> = {};
    for (const option of ["CURSOR", "BEFORE", "UNTIL", "ASOF"]) {
      const text = call.text(option);
      if (!isBlank(text) && trimmed(text) !== "$") {
        const cursor = this.sealer.open(text, call.scope, listOf(call));
        const fault = option !== "ASOF" && directionFault(cursor, call.has("REV"));
        if (fault) {
          throw refusal(`invalid cursor, ${fault}`);
        }
        plain[option] = encode(cursor, cursor);
      }
    }
    return call.changed(plain);
  }

  /** Serves a call that has plain cursors. */
  read(call: Call): Plan<RawPage> {
    const layout = this.#layout(call);
    const plan = layout ? assemble(call, layout, this.ways) : this.ways.serve(call);
    return this.driver.readsClusterReplicas() ? confirmed(plan) : plan;
  }

  isOneCommand(call: Call): boolean {
    return this.#layout(call) === null;
  }

  /** The page as the application gets it. */
  present(raw: RawPage, call: Call): Page<T> {
    const { rows, cursor: next, info, way, gap = false } = this.sealer ? sealed(this.sealer, raw, call) : raw;
    const cursor = next ?? (call.has("FOLLOW") ? "0" : null);
    this.latestWay = way;
    const page: Page<T> = { items: rows.map(this.itemReader(call)), cursor, done: cursor === null, way, gap };
    return info ? { ...page, info } : page;
  }

  /** It leaves out what the planner has read only for its own use. */
  itemReader(call: Call): (row: Row) => Item<T> {
    const [hasScores, hasKeys] = [call.has("WITHSCORES"), call.has("WITHKEYS")];
    return (row) => {
      const member = this.decodeBytes(row.member);
      const item: Item<T> = hasScores ? { member, score: row.score } : { member };
      if (row.rank !== undefined) {
        item.rank = row.rank;
      }
      if (row.cursor !== undefined) {
        item.cursor = row.cursor;
      }
      if (hasKeys) {
        item.keys = row.keys!.map((key) => this.decodeBytes(key.subarray(this.driver.keyPrefix.length)));
      }
      if (row.values) {
        item.values = row.values.map((value) => (value === null ? null : this.decodeBytes(value)));
      }
      return item;
    };
  }

  explained(error: unknown): unknown {
    return explained(error, this.sealer !== null);
  }

  /** It is null if one command can serve the call. */
  #layout(call: Call): Layout | null {
    const isNative = this.#splitsKeys && Boolean(call.keep ?? obstacle(call));
    const layout =
      this.#hasSlots || call.keep || isNative ? new Layout(call, this.#hasSlots, isNative) : null;
    return layout?.isOneCommand(call) ? null : layout;
  }
}

/** The key that a call's sealed cursors belong to. A merge has none, as its keys may change. */
function listOf({ scope, keys, key }: Call): Buffer | undefined {
  return scope.length === 0 && keys.every((each) => each.equals(key)) ? key : undefined;
}

/** A position is sealed once for a page. A follower that has not moved keeps its own cursor. */
function sealed(sealer: Sealer, page: RawPage, call: Call): RawPage {
  const [list, given] = [listOf(call), call.text(call.startOption)];
  const meaning = (cursor: Cursor) => `${cursor.moment} ${cursor.digest} ${entryIdentity(cursor)}`;
  const known = new Map<string, string>();
  if (call.has("FOLLOW") && !isBlank(given) && !call.isFromNow) {
    const start = sealer.open(given, call.scope, list);
    known.set(meaning(start), given).set(meaning({ ...start, digest: null }), given);
  }
  return withCursors(page, (text) => {
    const cursor = decode(text);
    const result = known.get(meaning(cursor)) ?? sealer.seal(cursor, call.scope, list);
    known.set(meaning(cursor), result);
    return result;
  });
}
