// A GraphQL Relay connection from one page.

import { asInvalidCall, InvalidCallError } from "../errors.js";
import type { Connection, Item } from "../page.js";
import type { Call } from "./call.js";
import { nameOf } from "./explanation.js";
import type { Planner } from "./planner.js";
import type { Plan } from "./rounds.js";

const DEFAULT_FIRST = 20;

/** The call has Relay's `after` as CURSOR, and its `before` as BEFORE. */
export function* connection<T, Node>(
  planner: Planner<T>,
  call: Call,
  first: number | null,
  last: number | null,
  node: (item: Item<T>) => Node,
): Plan<Connection<Node>> {
  const taken = ["AROUND", "UNTIL", "OFFSET", "COUNT", "FOLLOW"].find((option) => call.has(option));
  if ((first ?? 0) < 0 || (last ?? 0) < 0) {
    throw asInvalidCall(new RangeError("first and last cannot be negative"));
  } else if (taken) {
    throw new InvalidCallError(
      `a connection cannot take ${nameOf(taken)}: it has first, after, last and before`,
    );
  }
  first ??= last === null ? DEFAULT_FIRST : null;
  const { CURSOR: after, BEFORE: before } = call.options;
  const ends =
    first === null
      ? { CURSOR: undefined, BEFORE: before ?? "0", UNTIL: after }
      : { BEFORE: undefined, UNTIL: before };
  // A server takes only the position of UNTIL, and a snapshot's pages must all be of that snapshot.
  const ASOF =
    call.options.ASOF ?? (call.has("SNAPSHOT") && !(after && before) ? (after ?? before) : undefined);
  const size = Math.max(first ?? 0, last ?? 0, 1);
  const page = yield* planner.page(call.changed({ ...ends, ASOF, COUNT: String(size), WITHCURSORS: true }));

  let items = page.items.slice(0, first ?? size);
  items = last === null ? items : items.slice(Math.max(items.length - last, 0));
  // A page that ran out of budget goes on from where it stopped looking, or an empty one would recur.
  const isShort = !page.done && page.items.length < (first ?? size);
  return {
    edges: items.map((item) => ({ node: node(item), cursor: item.cursor! })),
    pageInfo: {
      hasPreviousPage: last !== null && (page.items.length > last || !page.done),
      hasNextPage: first !== null && (page.items.length > first || !page.done),
      startCursor: isShort && first === null ? page.cursor : (items[0]?.cursor ?? null),
      endCursor: isShort && first !== null ? page.cursor : (items.at(-1)?.cursor ?? null),
    },
    totalCount: page.info?.total ?? null,
  };
}
