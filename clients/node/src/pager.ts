import { isUtf8 } from "node:buffer";
import { checkNames, InvalidCallError } from "./errors.js";
import { callOf, type Keys, type Options, prefixed, type RangeOptions, type Text } from "./options.js";
import type { ChangesPage, Connection, Item, ItemOf, Page, PageOf, Way } from "./page.js";
import { Changes } from "./planner/changes.js";
import { Following } from "./planner/following.js";
import { Frozen } from "./planner/frozen.js";
import { Planner } from "./planner/planner.js";
import { connection } from "./planner/relay.js";
import { each, type Plan } from "./planner/rounds.js";
import { Watching } from "./planner/watching.js";
import { DEFAULT_POLL_MS, type Pace, Readers } from "./readers.js";
import { type Snapshot, snapshotOf, type SnapshotOptions } from "./snapshot.js";
import { type Client, transportOf } from "./transports/index.js";
import { run, type Transport } from "./transports/transport.js";
import { itemsOf, pagesOf } from "./walks.js";

export interface PagerOptions<Buffers extends boolean = false> {
  /** Pins how pages are served. */
  way?: Way | null;
  /** Gives members, values and keys as buffers. Without it they must be UTF-8. */
  buffers?: Buffers;
  /** Lets a call use keys in any slots of a cluster. */
  acrossSlots?: boolean;
  /** Every cursor is sealed by the first of these, and opened by any. Each has at least 32 bytes. */
  secrets?: readonly Text[] | null;
  /** This is the client's key prefix. It is needed only where the pager's error asks for it. */
  keyPrefix?: Text;
}

export interface FollowOptions<T = string | Buffer, Scored extends boolean = boolean>
  extends Options<T, Scored>, Pace {
  /** The follower starts with this many of the newest entries. */
  backlog?: number | null;
  /** Without history, it finds late entries among those of this many milliseconds. 10,000 by default. */
  lookBack?: number;
}

export interface WatchOptions<T = string | Buffer, Scored extends boolean = boolean>
  extends Omit<Options<T, Scored>, "follow" | "inOrder" | "snapshot" | "asOf">, Pace {}

type OfChanges = "cursor" | "count" | "rev" | "min" | "max" | "get" | "maxScan" | "scope";
export interface ChangesOptions
  extends Pick<Options, OfChanges | "match" | "prefix" | "among" | "except">, Pace {}

export interface ConnectionOptions<T = string, Node = Item<T>> extends RangeOptions<T> {
  first?: number | null;
  after?: string | null;
  last?: number | null;
  before?: string | null;
  /** Asks for the connection's `totalCount`. */
  totalCount?: boolean;
  /** Makes an edge's node from its item. */
  node?: (item: Item<T>) => Node;
}

type Member<Buffers> = Buffers extends true ? Buffer : string;

const SNAPSHOT_MS = 300_000;
const LOOK_BACK_MS = 10_000;

function text(bytes: Buffer): string {
  const decoded = bytes.toString();
  if (decoded.includes("\ufffd") && !isUtf8(bytes)) {
    throw new TypeError("a member or a value is not UTF-8: make the Pager with { buffers: true }");
  }
  return decoded;
}

/** Pages sorted sets over a client of ioredis, iovalkey or node-redis: one server, a cluster or Sentinel. */
export class Pager<Buffers extends boolean = false> {
  readonly #transport: Transport;
  readonly #planner: Planner<Member<Buffers>>;
  readonly #readers: Readers;

  constructor(client: Client, settings: PagerOptions<Buffers> = {}) {
    checkNames(settings, ["way", "buffers", "acrossSlots", "secrets", "keyPrefix"]);
    // An unset environment variable must not turn sealing off.
    if ("secrets" in settings && settings.secrets === undefined) {
      throw new TypeError("secrets is undefined: give an array, or null for plain cursors");
    }
    const decode = (settings.buffers ? (bytes: Buffer) => bytes : text) as (bytes: Buffer) => Member<Buffers>;
    this.#transport = transportOf(client, settings.keyPrefix);
    this.#planner = new Planner(this.#transport, decode, settings);
    this.#readers = new Readers(this.#transport, this.#planner);
  }

  /** The way that is pinned, or else the one that served the latest page. */
  get way(): Way | null {
    return this.#planner.latestWay;
  }

  /** One page of a key, or of several keys as one. */
  async page<S extends boolean = false>(
    keys: Keys,
    options: Options<Member<Buffers>, S> = {},
  ): Promise<PageOf<Member<Buffers>, S>> {
    await this.#transport.learnKeyPrefix?.(keys);
    const plan = this.#planner.page(callOf(this.#planner, keys, options));
    return (await run(this.#transport, plan)) as PageOf<Member<Buffers>, S>;
  }

  /** The pages of a whole walk, less the empty ones. */
  async *pages<S extends boolean = false>(
    keys: Keys,
    options: Options<Member<Buffers>, S> = {},
  ): AsyncGenerator<PageOf<Member<Buffers>, S>, void> {
    await this.#transport.learnKeyPrefix?.(keys);
    const pages = pagesOf(callOf(this.#planner, keys, options), (call) =>
      run(this.#transport, this.#planner.page(call)),
    );
    yield* pages as AsyncGenerator<PageOf<Member<Buffers>, S>, void>;
  }

  /** The items of a whole walk, in the order in which it passes them. */
  items<S extends boolean = false>(
    keys: Keys,
    options: Options<Member<Buffers>, S> = {},
  ): AsyncGenerator<ItemOf<Member<Buffers>, S>, void> {
    return itemsOf(this.pages(keys, options), options) as AsyncGenerator<ItemOf<Member<Buffers>, S>, void>;
  }

  /** Runs several calls in shared round trips, and gives each its page or its error. */
  async batch(
    calls: readonly (readonly [keys: Keys, options?: Options<Member<Buffers>>])[],
  ): Promise<(Page<Member<Buffers>> | Error)[]> {
    await this.#transport.learnKeyPrefix?.(calls.flatMap(([keys]) => keys));
    return run(this.#transport, each(calls.map(([keys, options = {}]) => this.#plan(keys, options))));
  }

  /** A GraphQL Relay connection. */
  async connection<Node = Item<Member<Buffers>>>(
    keys: Keys,
    {
      first = null,
      after,
      last = null,
      node,
      totalCount,
      ...options
    }: ConnectionOptions<Member<Buffers>, Node> = {},
  ): Promise<Connection<Node>> {
    if ("cursor" in options) {
      throw new InvalidCallError("a connection takes its cursor as after or before");
    }
    await this.#transport.learnKeyPrefix?.(keys);
    const call = callOf(this.#planner, keys, { withInfo: totalCount, ...options, cursor: after });
    return run(
      this.#transport,
      connection(this.#planner, call, first, last, node ?? ((item) => item as Node)),
    );
  }

  /**
   * The pages of a walk that has no end, as entries arrive. Late entries come too, each once. `cursor: "$"` starts
   * from now, and `backlog: 20` with the newest 20.
   */
  async *follow<S extends boolean = false>(
    keys: Keys,
    {
      signal,
      poll = DEFAULT_POLL_MS,
      onRetry,
      backlog = null,
      lookBack = LOOK_BACK_MS,
      ...options
    }: FollowOptions<Member<Buffers>, S> = {},
  ): AsyncGenerator<PageOf<Member<Buffers>, S>, void> {
    await this.#transport.learnKeyPrefix?.(keys);
    const call = callOf(this.#planner, keys, { ...options, follow: true });
    const start = () => new Following(this.#planner, call, { backlog, lookBack, poll });
    for await (const page of this.#readers.run(start, { signal, poll, onRetry })) {
      yield this.#planner.present(page, call) as PageOf<Member<Buffers>, S>;
    }
  }

  /** One page as it is now, and again whenever it differs. It lasts and ends as `follow` does. */
  async *watch<S extends boolean = false>(
    keys: Keys,
    { signal, poll, onRetry, ...options }: WatchOptions<Member<Buffers>, S> = {},
  ): AsyncGenerator<PageOf<Member<Buffers>, S>, void> {
    await this.#transport.learnKeyPrefix?.(keys);
    const call = callOf(this.#planner, keys, options);
    for await (const page of this.#readers.run(() => new Watching(this.#planner, call), {
      signal,
      poll,
      onRetry,
    })) {
      yield this.#planner.present(page, call) as PageOf<Member<Buffers>, S>;
    }
  }

  /**
   * A listing of a range and then each change to it, removals too. It needs a server with history, and lists again
   * where that has lost the changes. It lasts and ends as `follow` does.
   */
  async *changes(
    key: Text,
    { signal, poll, onRetry, ...options }: ChangesOptions = {},
  ): AsyncGenerator<ChangesPage<Member<Buffers>>, void> {
    await this.#transport.learnKeyPrefix?.(key);
    const call = callOf(this.#planner, key, options);
    yield* this.#readers.run(() => new Changes(this.#planner, call), { signal, poll, onRetry });
  }

  /**
   * Freezes a key, or a range of it, for as long as `use` runs. It writes nothing where the server has history, and
   * makes a copy elsewhere.
   */
  async snapshot<Result>(
    key: Text,
    use: (frozen: Snapshot<Member<Buffers>>) => Promise<Result>,
    { min, max, copy = false, ttl = SNAPSHOT_MS, ...others }: SnapshotOptions = {},
  ): Promise<Result> {
    checkNames(others, []);
    await this.#transport.learnKeyPrefix?.(key);
    const frozen = new Frozen(this.#planner, prefixed(this.#transport.keyPrefix, key), ttl);
    try {
      await run(this.#transport, frozen.open(min?.toString(), max?.toString(), copy));
      return await use(snapshotOf(this.#transport, this.#planner, frozen, key));
    } finally {
      await run(this.#transport, frozen.close());
    }
  }

  *#plan(keys: Keys, options: Options<Member<Buffers>>): Plan<Page<Member<Buffers>>> {
    return yield* this.#planner.page(callOf(this.#planner, keys, options));
  }
}
