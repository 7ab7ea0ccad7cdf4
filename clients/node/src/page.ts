// The types that a pager returns.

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

/** An item of a call with `withScores: true`. */
export type ScoredItem<T = string> = Item<T> & { score: number };
export type ItemOf<T, Scored> = Scored extends true ? ScoredItem<T> : Item<T>;

/** Where a page lies in its range. */
export interface Info {
  /** Null, like `offset`, if counting the range would take more than `maxScan`. */
  total: number | null;
  offset: number | null;
  first: string | null;
  last: string | null;
  hasPrev: boolean;
  hasNext: boolean;
}

export type PageOf<T, Scored> = Page<T, ItemOf<T, Scored>>;

export interface Page<T = string, Each extends Item<T> = Item<T>> {
  items: Each[];
  /** Goes on with the walk. Only null ends it, since a filtered page can be empty. */
  cursor: string | null;
  /** Whether the walk has ended. Its cursor, null, would start the walk again. */
  done: boolean;
  info?: Info;
  /** What served this page. */
  way: Way;
  /** A follower may have missed a late entry before this page, or the page may repeat entries. */
  gap: boolean;
}

/** A row of a page of changes. */
export interface Change<T = string> {
  member: T;
  /** It is null if the member is no longer in the range. */
  score: number | null;
  /** One for each pattern of `get`. */
  values?: (T | null)[];
}

/** Rows to apply to a copy of a range, in order. */
export interface ChangesPage<T = string> {
  items: Change<T>[];
  /** Goes on after these rows. */
  cursor: string;
  /** A listing starts here, so the copy must be emptied first. */
  reset: boolean;
  /** After these rows the copy equals the range. */
  caughtUp: boolean;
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
  /** It is null unless `totalCount` was asked for, and the range could be counted. */
  totalCount: number | null;
}
