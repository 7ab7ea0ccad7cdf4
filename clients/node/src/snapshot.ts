import { callOf, type Options, type Text } from "./options.js";
import type { ItemOf, Page, PageOf } from "./page.js";
import type { Frozen } from "./planner/frozen.js";
import type { Planner } from "./planner/planner.js";
import { run, type Transport } from "./transports/transport.js";
import { itemsOf, pagesOf } from "./walks.js";

export interface SnapshotOptions {
  /** The snapshot holds only this range of scores. */
  min?: number | string | null;
  max?: number | string | null;
  /** Makes a copy even if the server has history. */
  copy?: boolean;
  /** A copy expires this many milliseconds after its latest page, in case this process dies. */
  ttl?: number;
}

/** A key as it was at one moment. If the server loses it, a page throws `SnapshotLostError`. */
export interface Snapshot<T = string> {
  /** The number of entries in the snapshot. */
  readonly size: number;
  page<S extends boolean = false>(options?: Options<T, S>): Promise<PageOf<T, S>>;
  pages<S extends boolean = false>(options?: Options<T, S>): AsyncGenerator<PageOf<T, S>, void>;
  items<S extends boolean = false>(options?: Options<T, S>): AsyncGenerator<ItemOf<T, S>, void>;
}

export function snapshotOf<T>(
  transport: Transport,
  planner: Planner<T>,
  frozen: Frozen<T>,
  key: Text,
): Snapshot<T> {
  async function* pages(options: Options<T> = {}): AsyncGenerator<Page<T>, void> {
    yield* pagesOf(callOf(planner, key, options), (call) => run(transport, frozen.page(call)));
  }
  const page = async (options: Options<T> = {}) => run(transport, frozen.page(callOf(planner, key, options)));
  const items = (options: Options<T> = {}) => itemsOf(pages(options), options);
  return { size: frozen.size, page, pages, items } as Snapshot<T>;
}
