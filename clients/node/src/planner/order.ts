// The order of a sorted set: by score, and then by the member's bytes.

import { quoted, refusal } from "../errors.js";

export interface Entry {
  score: number;
  member: Buffer;
}

/** Below 0 if a walk meets `first` before `second`. */
export function compare(first: Entry, second: Entry, descending: boolean): number {
  const order =
    first.score === second.score ? first.member.compare(second.member) : first.score < second.score ? -1 : 1;
  return descending ? -order : order;
}

export function precedes(first: Entry, second: Entry, descending: boolean): boolean {
  return compare(first, second, descending) < 0;
}

/** Stands for bytes as the key of a set or a map. */
export function identity(bytes: Buffer): string {
  return bytes.toString("latin1");
}

/** Returns a text that is equal only for equal entries. */
export function entryIdentity({ score, member }: Entry): string {
  return `${score} ${identity(member)}`;
}

export function parseScore(text: string): number | null {
  if (/^[+-]?inf(inity)?$/i.test(text)) {
    return text.startsWith("-") ? -Infinity : Infinity;
  }
  return /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : null;
}

export class Bound {
  constructor(
    readonly score: number,
    readonly isExclusive = false,
  ) {}

  static parse(option: string, text: string): Bound {
    const isExclusive = text.startsWith("(");
    const score = parseScore(isExclusive ? text.slice(1) : text);
    if (score === null) {
      throw refusal(`min or max is not a float, got ${quoted(text)} for ${option}`);
    }
    return new Bound(score, isExclusive);
  }

  toString(): string {
    return `${this.isExclusive ? "(" : ""}${String(this.score).replace("Infinity", "inf")}`;
  }
}

/** The scores that a walk may return. */
export class Range {
  constructor(
    readonly low = new Bound(-Infinity),
    readonly high = new Bound(Infinity),
  ) {}

  static parse(low?: string, high?: string): Range {
    const bound = (option: string, text?: string) => (text === undefined ? text : Bound.parse(option, text));
    return new Range(bound("MIN", low), bound("MAX", high));
  }

  /** Whether `score` lies below the range. */
  isBelow(score: number): boolean {
    return this.low.isExclusive ? score <= this.low.score : score < this.low.score;
  }

  isAbove(score: number): boolean {
    return this.high.isExclusive ? score >= this.high.score : score > this.high.score;
  }

  holds(score: number): boolean {
    return !this.isBelow(score) && !this.isAbove(score);
  }

  /** Without the scores that a walk passes before it reaches `score`. */
  startingAt(score: number, descending: boolean): Range {
    if (descending) {
      return score < this.high.score ? new Range(this.low, new Bound(score)) : this;
    }
    return score > this.low.score ? new Range(new Bound(score), this.high) : this;
  }

  upTo(score: number | null): Range {
    return score === null ? this : this.startingAt(score, true);
  }

  within({ low, high }: Range): Range {
    return new Range(this.isBelow(low.score) ? this.low : low, this.isAbove(high.score) ? this.high : high);
  }
}

export const EVERYTHING = new Range();
export const NOTHING = new Range(new Bound(Infinity, true));
