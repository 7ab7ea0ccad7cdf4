// What a call's options say, for the pages that the planner builds itself. No server checks these options,
// so they are checked here, with the module's words and default limits.

import { quoted, refusal } from "../errors.js";
import type { Call } from "./call.js";
import { decode, encode, invalidCursor, isBlank, isSnapshot } from "./cursor.js";
import { type Entry, precedes, Range } from "./order.js";
import { LIMITS, OPTIONS } from "./spec.js";

/** The part of the range that lies between a call's cursors. */
export interface Window {
  range: Range;
  start: Entry | null;
  until: Entry | null;
  /** Whether the walk goes to lower scores. */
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

/** The call with this window's cursors in place of its own. */
export function withCursorsOf({ start, until, descending }: Window, call: Call): Call {
  const rev = call.has("REV");
  const [from, UNTIL] = [start, until].map((at) => (at ? encode(at, { rev }) : undefined));
  const [CURSOR, BEFORE] = descending === rev ? [from] : [undefined, from ?? "0"];
  return call.changed({ CURSOR, BEFORE, UNTIL });
}

/** The call that reads the first `count` entries of the window. */
export function reading(window: Window, call: Call, count: number): Call {
  const { range } = window;
  return withCursorsOf(window, call).changed({
    MIN: range.isBelow(-Infinity) ? String(range.low) : undefined,
    MAX: range.isAbove(Infinity) ? String(range.high) : undefined,
    COUNT: String(count),
  });
}

export function rangeOf({ options }: Call): Range {
  return Range.parse(options.MIN?.toString(), options.MAX?.toString());
}

export interface Query {
  window: Window;
  rev: boolean;
  isBackward: boolean;
  /** This is the pin that the call's cursor carries. */
  pin: number | null;
  /** This is the call's cursor that names its snapshot. */
  snapshot: string | undefined;
  offset: number;
  size: number;
  maxScan: number;
}

export function queryOf(call: Call): Query {
  checkCombination(call);
  const rev = call.has("REV");
  const given = call.isFromNow ? "" : call.text(call.startOption);
  const position = (text: string) => (isBlank(text) ? null : decode(text, rev));
  const [start, until] = [position(given), position(call.text("UNTIL"))];
  const resumed = call.has("FOLLOW") ? null : start;
  const snapshot = resumed && isSnapshot(resumed) ? given : undefined;
  if (snapshot && !call.has("SNAPSHOT")) {
    throw invalidCursor(given, "it belongs to a snapshot: add SNAPSHOT");
  }
  const pin = resumed?.pin ?? null;
  return {
    window: { range: rangeOf(call).upTo(pin), start, until, descending: call.isDescending },
    rev,
    isBackward: call.has("BEFORE"),
    pin,
    snapshot: isBlank(call.text("ASOF")) ? snapshot : call.text("ASOF"),
    offset: wholeNumber("OFFSET", call.text("OFFSET", "0")),
    size: amount(call, "COUNT", LIMITS.defaultCount, "max-count", LIMITS.maxCount),
    maxScan: amount(call, "MAXSCAN", LIMITS.defaultMaxScan, "max-scan", LIMITS.maxScan),
  };
}

function checkCombination(call: Call): void {
  for (const option of Object.keys(call.options).filter((name) => call.has(name))) {
    const { conflicts, keys } = OPTIONS[option]!;
    const other = conflicts.find((name) => call.has(name)) ?? (keys === "one" && call.keys[1] && "ZMPAGE");
    const needed = option === "LAG" ? "DUE" : option === "ASOF" ? "SNAPSHOT" : option;
    if (other) {
      throw refusal(`syntax error, ${option} cannot be used with ${other}`);
    } else if (!call.has(needed)) {
      throw refusal(`syntax error, ${option} needs ${needed}`);
    }
  }
}

export function wholeNumber(option: string, text: string, lowest = 0): number {
  const number = Number(text);
  if (!/^(0|-?[1-9]\d{0,18})$/.test(text) || number < lowest || number > 2 ** 63) {
    throw refusal(`value is not an integer or out of range, got ${quoted(text)} for ${option}`);
  }
  return number;
}

function amount(call: Call, option: string, otherwise: number, setting: string, limit: number): number {
  const number = call.has(option) ? wholeNumber(option, call.text(option), -(2 ** 63)) : otherwise;
  if (number < 1) {
    throw refusal(`${option.toLowerCase()} should be greater than 0`);
  } else if (number > limit) {
    throw refusal(`${option} exceeds zpage.${setting} (${limit})`);
  }
  return number;
}
