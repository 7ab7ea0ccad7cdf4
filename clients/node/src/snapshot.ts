import { callOf, type Options } from "./options.js";
import type { Item, Page } from "./page.js";
import type { Copy } from "./planner/copy.js";
import type { Planner } from "./planner/planner.js";
import { run, type Transport } from "./transports/transport.js";
import { itemsOf, pagesOf } from "./walks.js";

export interface SnapshotOptions {
  /** Only this range of scores is copied. */
  min?: number | string | null;
  max?: number | string | null;
  /** The copy expires this many milliseconds after its latest page, in case this process dies. */
  ttl?: number;
}

/** A key as it was at one moment. If the copy is lost, a page throws `SnapshotLostError`. */
export interface Snapshot<T = string> {
  /** The number of its entries. */
  readonly size: number;
  page(options?: Options<T>): Promise<Page<T>>;
  pages(options?: Options<T>): AsyncGenerator<Page<T>, void>;
  items(options?: Options<T>): AsyncGenerator<Item<T>, void>;
}

export function snapshotOf<T>(transport: Transport, planner: Planner<T>, copy: Copy<T>): Snapshot<T> {
  async function* pages(options: Options<T> = {}): AsyncGenerator<Page<T>, void> {
    yield* pagesOf(callOf(planner, copy.key, options), (call) => run(transport, copy.page(call)));
  }
  return {
    size: copy.size,
    page: async (options = {}) => run(transport, copy.page(callOf(planner, copy.key, options))),
    pages,
    items: (options = {}) => itemsOf(pages(options), options),
  };
}
