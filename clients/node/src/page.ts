// What a pager gives.

export type Way = "module" | "script" | "native";

/** An entry of a page. What was not asked for is absent. */
export interface Item<T = string> {
  member: T;
  score?: number;
  rank?: number;
  cursor?: string;
  /** The paged keys that hold the entry, without any key prefix. */
  keys?: T[];
  /** One for each pattern of `get`. */
  values?: (T | null)[];
}

/** Where a page lies in its range. */
export interface Info {
  /** Null, like `offset`, if the filters' budget does not cover the range. */
  total: number | null;
  offset: number | null;
  first: string | null;
  last: string | null;
  hasPrev: boolean;
  hasNext: boolean;
}

export interface Page<T = string> {
  items: Item<T>[];
  /** Goes on with the walk. Only null ends it, since a filtered page can be empty. */
  cursor: string | null;
  /** Whether the walk has ended. Its cursor, null, would start the walk again. */
  done: boolean;
  info?: Info;
  /** What served this page. */
  way: Way;
}

/** A page in the shape and with the names that Relay specifies. */
export interface Connection<Node> {
  edges: { node: Node; cursor: string }[];
  pageInfo: {
    hasPreviousPage: boolean;
    hasNextPage: boolean;
    startCursor: string | null;
    endCursor: string | null;
  };
}
