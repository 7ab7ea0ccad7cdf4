import { follow, type FollowSettings } from "./following.js";
import { callOf, type Keys, type Options, prefixed, type RangeOptions, type Text } from "./options.js";
import type { Connection, Item, Page, Way } from "./page.js";
import { Copy } from "./planner/copy.js";
import { Planner } from "./planner/planner.js";
import { connection } from "./planner/relay.js";
import { each, type Plan } from "./planner/rounds.js";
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
}

export interface FollowOptions<T = string | Buffer> extends Options<T>, FollowSettings {}

export interface ConnectionOptions<T = string, Node = Item<T>> extends RangeOptions<T> {
  first?: number | null;
  after?: string | null;
  last?: number | null;
  before?: string | null;
  /** Makes an edge's node from its item. */
  node?: (item: Item<T>) => Node;
}

type Member<Buffers> = Buffers extends true ? Buffer : string;

const SNAPSHOT_MS = 300_000;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

function text(bytes: Buffer): string {
  try {
    return UTF8.decode(bytes);
  } catch (cause) {
    throw new TypeError("a member or a value is not UTF-8: make the Pager with { buffers: true }", { cause });
  }
}

/** Pages sorted sets over a client of ioredis, iovalkey or node-redis: one server, a cluster or Sentinel. */
export class Pager<Buffers extends boolean = false> {
  readonly #transport: Transport;
  readonly #planner: Planner<Member<Buffers>>;

  constructor(client: Client, settings: PagerOptions<Buffers> = {}) {
    // An unset environment variable must not turn sealing off.
    if ("secrets" in settings && settings.secrets === undefined) {
      throw new TypeError("secrets is undefined: give an array, or null for plain cursors");
    }
    const decode = (bytes: Buffer) => (settings.buffers ? bytes : text(bytes)) as Member<Buffers>;
    this.#transport = transportOf(client);
    this.#planner = new Planner(this.#transport, decode, settings);
  }

  /** The way that is pinned, or else the one that served the latest page. */
  get way(): Way | null {
    return this.#planner.latestWay;
  }

  /** One page of a key, or of several keys as one. */
  async page(keys: Keys, options: Options<Member<Buffers>> = {}): Promise<Page<Member<Buffers>>> {
    return run(this.#transport, this.#plan(keys, options));
  }

  /** The pages of a whole walk, less the empty ones. */
  async *pages(
    keys: Keys,
    options: Options<Member<Buffers>> = {},
  ): AsyncGenerator<Page<Member<Buffers>>, void> {
    yield* pagesOf(callOf(this.#planner, keys, options), (call) =>
      run(this.#transport, this.#planner.page(call)),
    );
  }

  /** The items of a whole walk, in the order in which it passes them. */
  items(keys: Keys, options: Options<Member<Buffers>> = {}): AsyncGenerator<Item<Member<Buffers>>, void> {
    return itemsOf(this.pages(keys, options), options);
  }

  /** Runs several calls in shared round trips, and gives each its page or its error. */
  async batch(
    calls: readonly (readonly [keys: Keys, options?: Options<Member<Buffers>>])[],
  ): Promise<(Page<Member<Buffers>> | Error)[]> {
    return run(this.#transport, each(calls.map(([keys, options = {}]) => this.#plan(keys, options))));
  }

  /** A GraphQL Relay connection. */
  async connection<Node = Item<Member<Buffers>>>(
    keys: Keys,
    { first = null, after, last = null, node, ...options }: ConnectionOptions<Member<Buffers>, Node> = {},
  ): Promise<Connection<Node>> {
    if ("cursor" in options) {
      throw new TypeError("a connection takes its cursor as after or before");
    }
    const call = callOf(this.#planner, keys, { ...options, cursor: after });
    return run(
      this.#transport,
      connection(this.#planner, call, first, last, node ?? ((item) => item as Node)),
    );
  }

  /** The pages of a walk that has no end, as entries arrive. `cursor: "$"` leaves out those that are there. */
  async *follow(
    keys: Keys,
    { signal, poll, onRetry, ...options }: FollowOptions<Member<Buffers>> = {},
  ): AsyncGenerator<Page<Member<Buffers>>, void> {
    const call = callOf(this.#planner, keys, { ...options, follow: true });
    yield* follow(this.#transport, this.#planner, call, { signal, poll, onRetry });
  }

  /** Copies a key, or a range of it, for as long as `use` runs. */
  async snapshot<Result>(
    key: Text,
    use: (frozen: Snapshot<Member<Buffers>>) => Promise<Result>,
    { min, max, ttl = SNAPSHOT_MS }: SnapshotOptions = {},
  ): Promise<Result> {
    const copy = new Copy(this.#planner, prefixed(this.#transport.keyPrefix, key), ttl);
    try {
      await run(this.#transport, copy.make(String(min ?? "-inf"), String(max ?? "inf")));
      return await use(snapshotOf(this.#transport, this.#planner, copy));
    } finally {
      await run(this.#transport, copy.remove());
    }
  }

  *#plan(keys: Keys, options: Options<Member<Buffers>>): Plan<Page<Member<Buffers>>> {
    return yield* this.#planner.page(callOf(this.#planner, keys, options));
  }
}
