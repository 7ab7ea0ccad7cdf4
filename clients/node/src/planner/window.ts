// What a call's options say, for the pages that the planner cuts itself. No server checks these options,
// so they are checked here, with the module's words and default limits.

import { quoted } from "../errors.js";
import type { Call } from "./call.js";
import { decode, isBlank } from "./cursor.js";
import { Bound, type Entry, precedes, Range } from "./order.js";

const CONFLICTS = {
  CURSOR: ["BEFORE", "AROUND"],
  BEFORE: ["AROUND"],
  AROUND: ["UNTIL", "OFFSET", "FOLLOW"],
  UNTIL: ["FOLLOW"],
  OFFSET: ["FOLLOW"],
  PIN: ["FOLLOW"],
};

/** The part of the range that lies between a call's cursors. */
export interface Window {
  range: Range;
  start: Entry | null;
  until: Entry | null;
  /** The way that the walk goes, which with `before` is the reverse of display order. */
  descending: boolean;
}

export function isBehind({ range, start, descending }: Window, entry: Entry): boolean {
  if (start && !precedes(start, entry, descending)) {
    return true;
  }
  return descending ? range.isAbove(entry.score) : range.isBelow(entry.score);
}

export function isBeyond({ range, until, descending }: Window, entry: Entry): boolean {
  if (until && !precedes(entry, until, descending)) {
    return true;
  }
  return descending ? range.isBelow(entry.score) : range.isAbove(entry.score);
}

export interface Query {
  window: Window;
  rev: boolean;
  isBackward: boolean;
  /** The one that the cursor carries. */
  pin: number | null;
  offset: number;
  size: number;
  maxScan: number;
}

export function queryOf(call: Call): Query {
  checkConflicts(call);
  const rev = call.has("REV");
  const isBackward = call.has("BEFORE");
  const cursor = (text: string, resumesWalk: boolean) =>
    isBlank(text) ? null : decode(text, rev, resumesWalk);
  const start = call.isFromNow ? null : cursor(call.text(call.startOption), !call.has("FOLLOW"));
  const until = cursor(call.text("UNTIL"), false);
  const pin = start && !call.has("FOLLOW") ? start.pin : null;
  const offset = wholeNumber("OFFSET", call.text("OFFSET", "0"));
  const size = amount("COUNT", call.text("COUNT", "20"), "max-count", 10_000);
  const range = new Range(
    Bound.parse("MIN", call.text("MIN", "-inf")),
    Bound.parse("MAX", call.text("MAX", "inf")),
  );
  const maxScan = amount("MAXSCAN", call.text("MAXSCAN", "10000"), "max-scan", 100_000);
  const window = { range: range.upTo(pin), start, until, descending: rev !== isBackward };
  return { window, rev, isBackward, pin, offset, size, maxScan };
}

function checkConflicts(call: Call): void {
  for (const [option, others] of Object.entries(CONFLICTS)) {
    const other = call.has(option) && others.find((name) => call.has(name));
    if (other) {
      throw new Error(`ERR syntax error, ${option} cannot be used with ${other}`);
    }
  }
  const forOneKey = call.keys.length > 1 && ["AROUND", "WITHRANKS"].find((name) => call.has(name));
  if (forOneKey) {
    throw new Error(`ERR syntax error, ${forOneKey} cannot be used with ZMPAGE`);
  }
}

export function wholeNumber(option: string, text: string, lowest = 0): number {
  const number = Number(text);
  if (!/^(0|-?[1-9]\d{0,18})$/.test(text) || number < lowest || number > 2 ** 63) {
    throw new Error(`ERR value is not an integer or out of range, got ${quoted(text)} for ${option}`);
  }
  return number;
}

function amount(option: string, text: string, setting: string, limit: number): number {
  const number = wholeNumber(option, text, -(2 ** 63));
  if (number < 1) {
    throw new Error(`ERR ${option.toLowerCase()} should be greater than 0`);
  } else if (number > limit) {
    throw new Error(`ERR ${option} exceeds zpage.${setting} (${limit})`);
  }
  return number;
}
