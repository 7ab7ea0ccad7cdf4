// A page as the planner holds it: in bytes, and with plain cursors.

import type { Info, Way } from "../page.js";
import type { Entry } from "./order.js";

export interface Row extends Entry {
  rank?: number;
  cursor?: string;
  keys?: Buffer[];
  values?: (Buffer | null)[];
}

export interface RawPage {
  /** The rows are in display order. */
  rows: Row[];
  cursor: string | null;
  info?: Info;
  way: Way;
  gap?: boolean;
}

/** With some settings, drivers give numbers as text. */
export type Field = Buffer | string | number | null;
export type Reply = [cursor: Buffer, items: Field[] | Field[][], info?: Field[] | Record<string, Field>];
type Asked = { patterns: Buffer[]; has(option: string): boolean };

/** Reads the reply of the module or the script, in either protocol. */
export function readPage([cursor, items, info]: Reply, call: Asked, way: Way): RawPage {
  const next = cursor.toString();
  const isLong =
    call.patterns.length > 0 || ["WITHRANKS", "WITHCURSORS", "WITHKEYS"].some((it) => call.has(it));
  const rows = isLong
    ? (items as Field[][]).map((fields) => readRow(fields, call))
    : call.has("WITHSCORES")
      ? readListing(items)
      : (items as Buffer[]).map((member) => ({ member, score: 0 }));
  return { rows, cursor: next === "0" ? null : next, info: info && readInfo(info), way };
}

/** Reads members with their scores, whether those are flat or in pairs. */
export function readListing(items: Field[] | Field[][]): Entry[] {
  if (Array.isArray(items[0])) {
    return (items as Field[][]).map((pair) => ({ member: pair[0] as Buffer, score: readScore(pair[1]) }));
  }
  const entries: Entry[] = [];
  for (let at = 0; at < items.length; at += 2) {
    entries.push({ member: items[at] as Buffer, score: readScore(items[at + 1] as Field) });
  }
  return entries;
}

/** The page with each of its cursors changed. */
export function withCursors(
  { rows, cursor, info, ...rest }: RawPage,
  change: (text: string) => string,
): RawPage {
  rows.forEach((row) => (row.cursor &&= change(row.cursor)));
  info &&= { ...info, first: info.first && change(info.first), last: info.last && change(info.last) };
  return { rows, cursor: cursor && change(cursor), info, ...rest };
}

export function readScore(field: Field | undefined): number {
  const text = field instanceof Buffer ? field.toString("latin1") : field;
  const score = Number(text);
  return Number.isNaN(score) ? Number(String(text).replace("inf", "Infinity")) : score;
}

function readRow([member, ...rest]: Field[], call: Asked): Row {
  const row: Row = { member: member as Buffer, score: call.has("WITHSCORES") ? readScore(rest.shift()) : 0 };
  if (call.has("WITHRANKS")) {
    row.rank = Number(rest.shift());
  }
  if (call.has("WITHCURSORS")) {
    row.cursor = String(rest.shift());
  }
  if (call.has("WITHKEYS")) {
    row.keys = rest.shift() as unknown as Buffer[];
  }
  if (rest.length > 0) {
    row.values = rest as (Buffer | null)[];
  }
  return row;
}

/** The fields come in a fixed order. */
function readInfo(info: NonNullable<Reply[2]>): Info {
  const values = Array.isArray(info) ? info.filter((_, at) => at % 2 === 1) : Object.values(info);
  const [total, offset, first, last, hasPrev, hasNext] = values;
  return {
    total: total == null ? null : Number(total),
    offset: offset == null ? null : Number(offset),
    first: first?.toString() ?? null,
    last: last?.toString() ?? null,
    hasPrev: Number(hasPrev) === 1,
    hasNext: Number(hasNext) === 1,
  };
}
