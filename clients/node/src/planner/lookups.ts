// Reads the keys of filters and patterns that lie in other slots, for a batch of members at a time.

import { InvalidCallError, quoted, refusal } from "../errors.js";
import { Call, type Filter, keyOf } from "./call.js";
import { Bound, identity, parseScore, precedes, Range } from "./order.js";
import { ask, askAll, askUnless, type Plan, read, successes, together } from "./rounds.js";
import { type Field, type RawPage, readScore, type Row } from "./rows.js";
import { kindOf, LIMITS } from "./spec.js";

const MAX_PATTERN_BYTES = LIMITS.maxPatternBytes;
const TESTS = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT";
/** A key may be made anew with another type between any two reads. A look-up follows it this many times. */
const TYPE_CHANGES = 8;

type Value = Buffer | null;
/** A test returns the rows that pass a filter which no server can apply. */
export type Test = (rows: Row[]) => Plan<Row[]>;

export function checkPattern(option: string, pattern: Buffer): void {
  if (pattern.length > MAX_PATTERN_BYTES) {
    throw refusal(`syntax error, a ${option} pattern can have at most ${MAX_PATTERN_BYTES} bytes`);
  } else if (!pattern.includes("*")) {
    throw refusal(`syntax error, the ${option} pattern ${quoted(pattern)} has no * to stand for the member`);
  }
}

/** It serves one page, and asks for each key's type only once. */
export class Lookups {
  readonly #types = new Map<string, string>();

  constructor(private readonly serve: (call: Call) => Plan<RawPage>) {}

  /** Checks a filter. An `in` of at most `mostMembers` becomes a list, which any slot can take. */
  *prepare(filter: Filter, mostMembers: number): Plan<Filter> {
    if (filter.pattern) {
      checkPattern("WHERE", filter.pattern);
    }
    const key = keyOf(filter);
    if (!key) {
      valueTest(filter);
      return filter;
    }
    const type = yield* this.#typeOf(key);
    if (!["set", "zset", "none"].includes(type)) {
      throw new Error("WRONGTYPE Operation against a key holding the wrong kind of value");
    } else if (filter.pattern || filter.test !== "IN" || mostMembers < 0) {
      return filter;
    }
    const size = yield* askUnless<Field>("wrongType", read(type === "zset" ? "ZCARD" : "SCARD", key));
    if (size === null || Number(size) > mostMembers) {
      return filter;
    }
    // The key may have grown meanwhile, so the read has a limit of its own.
    const operands = yield* askUnless<Buffer[]>(
      "wrongType",
      type === "zset" ? read("ZRANGE", key, [0, mostMembers]) : read("SRANDMEMBER", key, [mostMembers + 1]),
    );
    return operands && operands.length <= mostMembers ? { pattern: null, test: "AMONG", operands } : filter;
  }

  testOf(filter: Filter): Test {
    const passes = keyOf(filter) ? null : valueTest(filter);
    return (rows) => this.#test(filter, passes, rows);
  }

  /** A row passes if it is the first entry of its member in the range, in display order. */
  *testDistinct(keys: Buffer[], range: Range, rev: boolean, rows: Row[]): Plan<Row[]> {
    const members = rows.map((row) => row.member);
    const replies = yield* askAll<Field[]>(keys.map((key) => read("ZMSCORE", key, members)));
    const isEarlier = (score: number, row: Row) =>
      range.holds(score) && precedes({ ...row, score }, row, rev);
    return rows.filter(
      (row, at) => !replies.some((scores) => scores[at] !== null && isEarlier(readScore(scores[at]), row)),
    );
  }

  *addValues(patterns: Buffer[], rows: Row[]): Plan<void> {
    if (patterns.length > 0 && rows.length > 0) {
      const members = rows.map((row) => row.member);
      const columns = yield* together(patterns.map((pattern) => this.#values(pattern, members)));
      rows.forEach((row, at) => (row.values = columns.map((values) => values[at] ?? null)));
    }
  }

  *#typeOf(key: Buffer): Plan<string> {
    const type = this.#types.get(identity(key)) ?? String(yield* ask<Field>(read("TYPE", key)));
    this.#types.set(identity(key), type);
    return type;
  }

  *#test(filter: Filter, passes: ((value: Value) => boolean) | null, rows: Row[]): Plan<Row[]> {
    const members = rows.map((row) => row.member);
    const values = filter.pattern ? yield* this.#values(filter.pattern, members) : members;
    if (!passes) {
      const operands = yield* this.#membersOf(
        keyOf(filter)!,
        values.filter((value) => value !== null),
      );
      passes = valueTest({ ...filter, test: filter.test === "IN" ? "AMONG" : "EXCEPT", operands });
    }
    return rows.filter((_, at) => passes(values[at]!));
  }

  *#membersOf(key: Buffer, candidates: Buffer[], changes = 0): Plan<Buffer[]> {
    if (candidates.length === 0) {
      return [];
    }
    const isSorted = this.#types.get(identity(key)) === "zset";
    const [reply] = yield [read(isSorted ? "ZMSCORE" : "SMISMEMBER", key, candidates)];
    if (kindOf(reply) === "wrongType" && changes < TYPE_CHANGES) {
      this.#types.set(identity(key), isSorted ? "set" : "zset");
      return yield* this.#membersOf(key, candidates, changes + 1);
    }
    const answers = successes([reply as Field[] | Error])[0]!;
    return candidates.filter((_, at) => (isSorted ? answers[at] !== null : Number(answers[at]) === 1));
  }

  *#values(pattern: Buffer, members: Buffer[], changes = 0): Plan<Value[]> {
    const star = pattern.indexOf("*");
    if (star === pattern.length - 1 && identity(pattern).endsWith("->*")) {
      const key = pattern.subarray(0, -3);
      const type = yield* this.#typeOf(key);
      try {
        if (type === "hash") {
          return yield* ask<Value[]>(read("HMGET", key, members));
        } else if (type === "zset") {
          return yield* this.#scores(key, pattern, members);
        }
      } catch (error) {
        if (kindOf(error) !== "wrongType" || changes === TYPE_CHANGES) {
          throw error;
        }
        this.#types.delete(identity(key));
        return yield* this.#values(pattern, members, changes + 1);
      }
    }
    // An arrow with nothing after it is part of the key.
    const arrow = pattern.subarray(0, -1).indexOf("->", star);
    const suffix = pattern.subarray(star + 1, arrow < 0 ? undefined : arrow);
    const replies = yield members.map((member) => {
      const key = Buffer.concat([pattern.subarray(0, star), member, suffix]);
      return arrow < 0 ? read("GET", key) : read("HGET", key, [pattern.subarray(arrow + 2)]);
    });
    return successes(
      replies.map((reply) => (kindOf(reply) === "wrongType" ? null : (reply as Value | Error))),
    );
  }

  /** Drivers turn a score into a number, so only a page can give it in the server's spelling. */
  *#scores(key: Buffer, pattern: Buffer, members: Buffer[]): Plan<Value[]> {
    const filters = [{ pattern: null, test: "AMONG", operands: members }];
    const options = { COUNT: String(members.length) };
    const { rows, cursor } = yield* this.serve(
      new Call({ keys: [key], options, filters, patterns: [pattern] }),
    );
    if (!cursor || rows.length === members.length) {
      const scores = new Map(rows.map((row) => [identity(row.member), row.values![0]]));
      return members.map((member) => scores.get(identity(member)) ?? null);
    } else if (members.length === 1) {
      throw refusal("the server cut short the look-up of one value, so try again");
    }
    // A page that comes back short is asked for again in halves. Its cursor would miss a score that moves.
    const halves = [members.slice(0, members.length >> 1), members.slice(members.length >> 1)];
    return (yield* together(halves.map((each) => this.#scores(key, pattern, each)))).flat();
  }
}

function valueTest({ test, operands }: Filter): (value: Value) => boolean {
  if (["EQ", "AMONG", "NE", "EXCEPT"].includes(test)) {
    const listed = new Set(operands.map(identity));
    return (value) => (value !== null && listed.has(identity(value))) === (test === "EQ" || test === "AMONG");
  } else if (test === "MIN" || test === "MAX") {
    const bound = Bound.parse(`WHERE ${test}`, String(operands[0]));
    const range = test === "MIN" ? new Range(bound) : new Range(undefined, bound);
    return (value) => {
      const number = parseScore(value?.toString() ?? "");
      return number !== null && range.holds(number);
    };
  } else if (test !== "MATCH") {
    throw refusal(`syntax error, WHERE takes ${TESTS} after its pattern, got ${quoted(test)}`);
  } else if (String(operands[0]) !== "*") {
    throw new InvalidCallError("a where with MATCH cannot reach into another slot: use get and keep instead");
  }
  return (value) => value !== null;
}
