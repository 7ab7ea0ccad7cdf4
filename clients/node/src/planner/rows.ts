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
  /** They are in display order. */
  rows: Row[];
  cursor: string | null;
  info?: Info;
  way: Way;
}

/** With some settings, drivers give numbers as text. */
export type Field = Buffer | string | number | null;
export type Reply = [cursor: Buffer, items: Field[] | Field[][], info?: Field[] | Record<string, Field>];
type Asked = { has(option: string): boolean };

/** Reads the reply of the module or the script, in either protocol. */
export function readPage([cursor, items, info]: Reply, call: Asked, way: Way): RawPage {
  return {
    rows: grouped(items, call.has("WITHSCORES") ? 2 : 1).map((fields) => readRow(fields, call)),
    cursor: String(cursor) === "0" ? null : String(cursor),
    ...(info && { info: readInfo(info) }),
    way,
  };
}

/** The fields of each item, whether the reply has them flat or in a list for each. */
export function grouped(items: Field[] | Field[][], width: number): Field[][] {
  if (Array.isArray(items[0])) {
    return items as Field[][];
  }
  return Array.from({ length: items.length / width }, (_, at) =>
    (items as Field[]).slice(at * width, (at + 1) * width),
  );
}

export function readScore(field: Field | undefined): number {
  return typeof field === "number" ? field : Number(String(field).replace("inf", "Infinity"));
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
