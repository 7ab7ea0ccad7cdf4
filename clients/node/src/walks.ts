import type { Item, Page } from "./page.js";
import type { Call } from "./planner/call.js";

/** The pages of a whole walk, less the empty ones. */
export async function* pagesOf<T>(
  first: Call,
  read: (call: Call) => Promise<Page<T>>,
): AsyncGenerator<Page<T>, void> {
  for (let call: Call | null = first; call;) {
    const page: Page<T> = await read(call);
    call = call.next(page.cursor);
    if (page.items.length > 0) {
      yield page;
    }
  }
}

/** Their items, in the order in which the walk passes them. */
export async function* itemsOf<T>(
  pages: AsyncIterable<Page<T>>,
  { before }: { before?: string | null },
): AsyncGenerator<Item<T>, void> {
  for await (const { items } of pages) {
    yield* before ? items.reverse() : items;
  }
}
