// A call as bytes, and the commands that it becomes.

import { trimmed } from "./cursor.js";
import type { Argument, Request } from "./rounds.js";
import type { Row } from "./rows.js";

/** A test of the member, or with a pattern a test of its value. */
export interface Filter {
  pattern: Buffer | null;
  test: string;
  operands: Buffer[];
}

export function keyOf({ test, operands }: Filter): Buffer | null {
  return test === "IN" || test === "NOTIN" ? operands[0]! : null;
}

export function hasList({ test }: Filter): boolean {
  return test === "AMONG" || test === "EXCEPT";
}

/** The options that come only once, by their names in the command. One without an operand is `true`. */
export type Words = Readonly<Partial<Record<string, Argument | true>>>;

export interface Parts {
  keys: Buffer[];
  options: Words;
  filters: Filter[];
  /** This holds the pattern of each GET option. */
  patterns: Buffer[];
  keep: ((row: Row) => unknown) | null;
  scope: Buffer;
  onPrimary: boolean;
}

const NO_SCOPE = Buffer.alloc(0);

export class Call implements Parts {
  readonly keys: Buffer[];
  readonly options: Words;
  readonly filters: Filter[];
  readonly patterns: Buffer[];
  readonly keep: Parts["keep"];
  readonly scope: Buffer;
  readonly onPrimary: boolean;

  constructor(parts: Pick<Parts, "keys" | "options"> & Partial<Parts>) {
    this.keys = parts.keys;
    this.options = parts.options;
    this.filters = parts.filters ?? [];
    this.patterns = parts.patterns ?? [];
    this.keep = parts.keep ?? null;
    this.scope = parts.scope ?? NO_SCOPE;
    this.onPrimary = parts.onPrimary ?? false;
  }

  /** The key that a cluster routes by. */
  get key(): Buffer {
    return this.keys[0]!;
  }

  get startOption(): string {
    return this.has("BEFORE") ? "BEFORE" : "CURSOR";
  }

  get filterCount(): number {
    return this.filters.length + ["MATCH", "PREFIX", "DISTINCT"].filter((name) => this.has(name)).length;
  }

  get readsValues(): boolean {
    return this.patterns.length > 0 || this.filters.some(({ pattern }) => pattern);
  }

  /** Whether the walk goes to lower scores. With BEFORE it goes against display order. */
  get isDescending(): boolean {
    return this.has("REV") !== this.has("BEFORE");
  }

  get isFromNow(): boolean {
    return this.has("FOLLOW") && trimmed(this.text(this.startOption)) === "$";
  }

  has(option: string): boolean {
    return this.options[option] !== undefined;
  }

  text(option: string, otherwise = ""): string {
    return this.options[option]?.toString() ?? otherwise;
  }

  with(parts: Partial<Parts>): Call {
    return new Call({ ...(this as Parts), ...parts });
  }

  /** The call with these options set, or by `undefined` taken away. */
  changed(options: Words): Call {
    return this.with({ options: { ...this.options, ...options } });
  }

  /** The call for the next page, or null if a reply's `cursor` leads no further. */
  next(cursor: string | null): Call | null {
    if (cursor === null || cursor === this.text(this.startOption)) {
      return null;
    }
    return this.changed({ [this.startOption]: cursor, AROUND: undefined, OFFSET: undefined });
  }

  forModule(): Request {
    const { keys } = this;
    return keys.length === 1
      ? this.#request("ZPAGE", keys)
      : this.#request("ZMPAGE", [`${keys.length}`, ...keys]);
  }

  forWaiting(seconds: number): Request {
    const call = this.changed({ COUNT: "1" });
    return this.keys.length === 1
      ? call.#request("BZPAGE", [this.key, `${seconds}`])
      : call.#request("BZMPAGE", [`${seconds}`, `${this.keys.length}`, ...this.keys]);
  }

  /** It declares the filters' keys too, since some hosts let a script read no others. */
  forScript(name: string, script: string): Request {
    const keys = [...this.keys, ...this.filters.flatMap((filter) => keyOf(filter) ?? [])];
    return this.#request(name, [script, `${keys.length}`, ...keys, "PAGED", `${this.keys.length}`]);
  }

  #request(name: string, head: Argument[]): Request {
    const args = [...head];
    for (const option in this.options) {
      const value = this.options[option];
      if (value === true) {
        args.push(option);
      } else if (value !== undefined) {
        args.push(option, value);
      }
    }
    this.patterns.forEach((pattern) => args.push("GET", pattern));
    for (const filter of this.filters) {
      const { pattern, test, operands } = filter;
      args.push(...(pattern ? ["WHERE", pattern, test] : [test]));
      if (hasList(filter)) {
        args.push(`${operands.length}`);
      }
      operands.forEach((operand) => args.push(operand));
    }
    const hasOtherKeys = this.keys.length > 1 || this.filters.some((each) => each.pattern ?? keyOf(each));
    return { name, args, key: this.key, readOnly: !this.onPrimary, hasOtherKeys };
  }
}
