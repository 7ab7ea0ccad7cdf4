// Reads the keys of filters and patterns that lie in other slots, for a batch of members at a time.

import { quoted } from "../errors.js";
import { Call, type Filter, keyOf } from "./call.js";
import { Bound, parseScore, precedes, Range } from "./order.js";
import { ask, askAll, type Plan, read, type Request, successes, together } from "./rounds.js";
import { type Field, type RawPage, readScore, type Row } from "./rows.js";

const MAX_PATTERN_BYTES = 1024;
const TESTS = "EQ, NE, MIN, MAX, MATCH, IN, NOTIN, AMONG or EXCEPT";

type Value = Buffer | null;

/** Stands for bytes as the key of a set or a map. */
export function identity(bytes: Buffer): string {
  return bytes.toString("latin1");
}

export function checkPattern(option: string, pattern: Buffer): void {
  if (pattern.length > MAX_PATTERN_BYTES) {
    throw new Error(`ERR syntax error, a ${option} pattern can have at most ${MAX_PATTERN_BYTES} bytes`);
  } else if (!pattern.includes("*")) {
    throw new Error(
      `ERR syntax error, the ${option} pattern ${quoted(pattern)} has no * to stand for the member`,
    );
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
    } else if (filter.pattern || filter.test !== "IN") {
      return filter;
    }
    const size = yield* askIfTypeFits<Field>(read(type === "zset" ? "ZCARD" : "SCARD", key));
    if (size === null || Number(size) > mostMembers) {
      return filter;
    }
    // The key may have grown meanwhile, so the read has a limit of its own.
    const operands = yield* askIfTypeFits<Buffer[]>(
      type === "zset" ? read("ZRANGE", key, [0, mostMembers]) : read("SRANDMEMBER", key, [mostMembers + 1]),
    );
    return operands && operands.length <= mostMembers ? { pattern: null, test: "AMONG", operands } : filter;
  }

  *test(filter: Filter, rows: Row[]): Plan<boolean[]> {
    const members = rows.map((row) => row.member);
    const values = filter.pattern ? yield* this.#values(filter.pattern, members) : members;
    const key = keyOf(filter);
    if (!key) {
      return values.map(valueTest(filter));
    }
    const operands = yield* this.#membersOf(
      key,
      values.filter((value) => value !== null),
    );
    return values.map(valueTest({ ...filter, test: filter.test === "IN" ? "AMONG" : "EXCEPT", operands }));
  }

  /** Whether each row is the first entry of its member in the range, in display order. */
  *testDistinct(keys: Buffer[], range: Range, rev: boolean, rows: Row[]): Plan<boolean[]> {
    const members = rows.map((row) => row.member);
    const replies = yield* askAll<Field[]>(keys.map((key) => read("ZMSCORE", key, members)));
    const isEarlier = (score: number, row: Row) =>
      range.holds(score) && precedes({ ...row, score }, row, rev);
    return rows.map(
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

  *#membersOf(key: Buffer, candidates: Buffer[]): Plan<Buffer[]> {
    if (candidates.length === 0) {
      return [];
    }
    let isSorted = (yield* this.#typeOf(key)) === "zset";
    const probe = () => read(isSorted ? "ZMSCORE" : "SMISMEMBER", key, candidates);
    let answers = yield* askIfTypeFits<Field[]>(probe());
    // The key may have been made, or made anew, since its type was read.
    if (!answers) {
      isSorted = !isSorted;
      this.#types.set(identity(key), isSorted ? "zset" : "set");
      answers = yield* ask<Field[]>(probe());
    }
    return candidates.filter((_, at) => (isSorted ? answers[at] !== null : Number(answers[at]) === 1));
  }

  *#values(pattern: Buffer, members: Buffer[]): Plan<Value[]> {
    const star = pattern.indexOf("*");
    if (star === pattern.length - 1 && identity(pattern).endsWith("->*")) {
      const key = pattern.subarray(0, -3);
      const type = yield* this.#typeOf(key);
      if (type === "hash") {
        return yield* ask<Value[]>(read("HMGET", key, members));
      } else if (type === "zset") {
        return yield* this.#scores(key, pattern, members);
      }
    }
    // An arrow with nothing after it is part of the key.
    const arrow = pattern.subarray(0, -1).indexOf("->", star);
    const suffix = pattern.subarray(star + 1, arrow < 0 ? undefined : arrow);
    const replies = yield members.map((member) => {
      const key = Buffer.concat([pattern.subarray(0, star), member, suffix]);
      return arrow < 0 ? read("GET", key) : read("HGET", key, [pattern.subarray(arrow + 2)]);
    });
    return successes(replies.map((reply) => (isWrongType(reply) ? null : (reply as Value | Error))));
  }

  /** Drivers turn a score into a number, so only a page can give it in the server's spelling. */
  *#scores(key: Buffer, pattern: Buffer, members: Buffer[]): Plan<Value[]> {
    const filters = [{ pattern: null, test: "AMONG", operands: members }];
    const options = { COUNT: String(members.length) };
    const { rows, cursor } = yield* this.serve(
      new Call({ keys: [key], options, filters, patterns: [pattern] }),
    );
    // A page that is cut short is asked for again in halves. Its cursor would miss a score that moves.
    if (cursor && members.length > 1) {
      const half = Math.floor(members.length / 2);
      const halves = [members.slice(0, half), members.slice(half)];
      return (yield* together(halves.map((each) => this.#scores(key, pattern, each)))).flat();
    }
    const scores = new Map(rows.map((row) => [identity(row.member), row.values![0]]));
    return members.map((member) => scores.get(identity(member)) ?? null);
  }
}

function isWrongType(reply: unknown): boolean {
  return reply instanceof Error && reply.message.startsWith("WRONGTYPE");
}

/** Null if the key has another type than the request needs. */
function* askIfTypeFits<T>(request: Request): Plan<T | null> {
  const [reply] = yield [request];
  return isWrongType(reply) ? null : successes([reply as T | Error])[0]!;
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
    throw new Error(`ERR syntax error, WHERE takes ${TESTS} after its pattern, got ${quoted(test)}`);
  } else if (String(operands[0]) !== "*") {
    throw new TypeError("a WHERE with MATCH cannot reach into another slot: use get and keep instead");
  }
  return (value) => value !== null;
}
