export { InvalidCallError, InvalidCursorError, SnapshotLostError } from "./errors.js";
export type { Keys, Members, Options, Text, Where } from "./options.js";
export type { Change, ChangesPage, Connection, Info, Item, Page, ScoredItem, Way } from "./page.js";
export {
  type ChangesOptions,
  type ConnectionOptions,
  type FollowOptions,
  Pager,
  type PagerOptions,
  type WatchOptions,
} from "./pager.js";
export { Position, type Sealing } from "./position.js";
export type { Snapshot, SnapshotOptions } from "./snapshot.js";
export type { Client } from "./transports/index.js";
