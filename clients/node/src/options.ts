// The options that an application gives, and the call that they become.

import { InvalidCallError } from "./errors.js";
import type { Item } from "./page.js";
import { Call, type Filter } from "./planner/call.js";
import { nameOf } from "./planner/explanation.js";
import type { Planner } from "./planner/planner.js";
import { SCOPE_NEEDS_SECRETS } from "./planner/sealing.js";
import { OPTIONS } from "./planner/spec.js";

export type Text = string | Buffer;
export type Keys = Text | readonly Text[];
export type Members = Text | Iterable<Text | number>;

/** A test of the value that `get: pattern` would give. */
export type Where =
  | readonly [
      pattern: Text,
      test: "EQ" | "NE" | "MIN" | "MAX" | "MATCH" | "IN" | "NOTIN",
      operand: Text | number,
    ]
  | readonly [pattern: Text, test: "AMONG" | "EXCEPT", values: Members];

/** The options that do not say which page to read. Null is the same as leaving one out. */
export interface RangeOptions<T = string, Scored extends boolean = boolean> {
  rev?: boolean;
  /** A score, or text such as "(1.5" for an exclusive bound. */
  min?: number | string | null;
  max?: number | string | null;
  pin?: boolean;
  /** The walk sees its keys as they were at its first page. It needs a server with history. */
  snapshot?: boolean;
  /** This is any cursor of the snapshot to read, for a page that does not go on from a cursor. */
  asOf?: string | null;
  withScores?: Scored;
  withRanks?: boolean;
  withKeys?: boolean;
  get?: Keys | null;
  match?: Text | null;
  prefix?: Text | null;
  in?: Keys | null;
  notIn?: Keys | null;
  among?: Members | null;
  except?: Members | null;
  where?: readonly Where[] | null;
  distinct?: boolean;
  /** No two keys hold the same entry, so the info can add up their counts at any size. */
  disjoint?: boolean;
  /** A filter in your own code. It sees each item that passes the others, with its values. It cannot be async. */
  keep?(this: void, item: Item<T>): unknown;
  maxScan?: number | null;
  due?: "S" | "MS" | "US" | null;
  /** With `due`, the range ends this many milliseconds before the server's clock. */
  lag?: number | null;
  /** The call takes and gives only sealed cursors of this scope. */
  scope?: Text | null;
}

/** The options of ZPAGE and ZMPAGE, and those of the pager. */
export interface Options<T = string | Buffer, Scored extends boolean = boolean> extends RangeOptions<
  T,
  Scored
> {
  cursor?: string | null;
  /** Pages backwards from this cursor, or from the end if it is "0". */
  before?: string | null;
  around?: Text | null;
  until?: string | null;
  offset?: number | null;
  count?: number | null;
  withCursors?: boolean;
  withInfo?: boolean;
  follow?: boolean;
  /** A follower leaves out late entries, so that its scores never fall. */
  inOrder?: boolean;
}

const WORDS = new Map(Object.keys(OPTIONS).map((word) => [nameOf(word), word]));
const FILTERS = new Set(["IN", "NOTIN", "AMONG", "EXCEPT", "WHERE"]);
const CURSORS = new Set(["CURSOR", "BEFORE", "UNTIL", "ASOF"]);

/** Every key and pattern of the call gets the driver's key prefix. */
export function callOf<T>(planner: Planner<T>, given: Keys, options: Options<T>): Call {
  const { keyPrefix } = planner.driver;
  const keys = listed(given).map((key) => prefixed(keyPrefix, key));
  if (keys.length === 0) {
    throw new InvalidCallError("zpage needs at least one key");
  }
  const words: Record<string, Text | true | undefined> = {};
  const filters: Filter[] = [];
  for (const name in options) {
    const value: unknown = options[name as keyof Options];
    const word = WORDS.get(name);
    if (!word && name !== "keep" && name !== "scope") {
      throw new InvalidCallError(`zpage has no option "${name}"`);
    } else if (!word || word === "GET" || value == null) {
      continue;
    } else if (FILTERS.has(word)) {
      filters.push(...filtersOf(word, value, keyPrefix));
    } else if (!OPTIONS[word]!.isFlag) {
      // A query string gives an empty cursor for one that is left out.
      words[word] = value === "" && CURSORS.has(word) ? undefined : argument(value);
    } else if (typeof value === "string" || Buffer.isBuffer(value)) {
      throw new InvalidCallError(`${name} takes true or false, and not text`);
    } else if (value && (keys.length > 1 || OPTIONS[word]!.keys !== "several")) {
      // One key holds no member twice, so the options for merges change nothing there.
      words[word] = true;
    }
  }

  const { get, keep, scope } = options;
  if (scope != null && !planner.sealer) {
    throw new InvalidCallError(SCOPE_NEEDS_SECRETS);
  }
  const call: Call = new Call({
    keys,
    options: words,
    filters,
    patterns: listed(get ?? []).map((pattern) => patternOf(keyPrefix, pattern)),
    keep: keep ? (row) => verdict(keep(planner.itemReader(call)(row))) : null,
    scope: scope == null ? undefined : bytes(scope),
    // Only the node that has opened a snapshot holds it.
    onPrimary: words.SNAPSHOT === true,
  });
  return call;
}

function filtersOf(word: string, value: unknown, keyPrefix: Buffer): Filter[] {
  if (word === "WHERE") {
    return (value as Where[]).map(([pattern, test, operand]) =>
      filterOf(patternOf(keyPrefix, pattern), test.toUpperCase(), operand, keyPrefix),
    );
  } else if (word === "AMONG" || word === "EXCEPT") {
    return [filterOf(null, word, value, keyPrefix)];
  } else if (word === "IN" && listed(value).length === 0) {
    throw new InvalidCallError(
      "in takes keys, and an empty list would pass everything: for members, use among",
    );
  }
  return listed(value).map((key) => filterOf(null, word, key, keyPrefix));
}

function filterOf(pattern: Buffer | null, test: string, operand: unknown, keyPrefix: Buffer): Filter {
  if (test === "AMONG" || test === "EXCEPT") {
    return { pattern, test, operands: listed(operand).map(bytes) };
  } else if (isList(operand)) {
    throw new InvalidCallError(
      `the test ${test} takes one operand: for a list of values, use among or except`,
    );
  }
  return {
    pattern,
    test,
    operands: [test === "IN" || test === "NOTIN" ? prefixed(keyPrefix, operand) : bytes(operand)],
  };
}

/** A promise would count as true, and so pass every item. */
function verdict(result: unknown): unknown {
  if (result instanceof Promise) {
    throw new InvalidCallError("keep cannot be async: read what it needs with get");
  }
  return result;
}

function isList(value: unknown): value is Iterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.iterator in value && !Buffer.isBuffer(value);
}

function listed(value: unknown): unknown[] {
  return isList(value) ? [...value] : [value];
}

/** Whatever a query string's parser made of a value, it stays one argument. */
function argument(value: unknown): Text {
  return Buffer.isBuffer(value) ? value : String(value);
}

function bytes(value: unknown): Buffer {
  return Buffer.from(argument(value));
}

export function prefixed(keyPrefix: Buffer, key: unknown): Buffer {
  return keyPrefix.length === 0 ? bytes(key) : Buffer.concat([keyPrefix, bytes(key)]);
}

function patternOf(keyPrefix: Buffer, pattern: unknown): Buffer {
  if (keyPrefix.includes("*")) {
    throw new InvalidCallError("a pattern cannot be used with a key prefix that holds a *");
  }
  return prefixed(keyPrefix, pattern);
}
