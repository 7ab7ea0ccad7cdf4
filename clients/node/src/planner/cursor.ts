// Plain cursors, read and written exactly as the module does.

import { isUtf8 } from "node:buffer";
import { InvalidCursorError, quoted } from "../errors.js";
import { type Entry, parseScore } from "./order.js";

export const MAX_BYTES = 1 << 20;
const ADVICE = "pass a reply's cursor as it is, or 0 to start";
const WRONG_KIND = "a field is repeated or has a value of the wrong kind";
const SNAPSHOT_FORMAT = 2;
const SNAPSHOT_MOMENT = /^[0-9a-f]+(-[0-9a-f]+){2}$/;

export interface Cursor extends Entry {
  /** Null if it is good in either direction. */
  rev: boolean | null;
  pin: number | null;
}

/** Says what is wrong with a cursor. */
class Fault extends Error {}

type Fields = Record<string, unknown>;

/** Whether it stands for no position. */
export function isBlank(text: string): boolean {
  return text.trim() === "" || text.trim() === "0";
}

/** Null unless `text` is the one way to write its bytes. */
export function fromBase64(text: string): Buffer | null {
  const bytes = Buffer.from(text, "base64url");
  return bytes.toString("base64url") === text ? bytes : null;
}

export function encode({ score, member }: Entry, rev: boolean | null, pin: number | null = null): string {
  let fields = isUtf8(member)
    ? `"member":${JSON.stringify(member.toString())}`
    : `"member_b64":"${member.toString("base64url")}"`;
  fields += rev === null ? "" : `,"rev":${rev}`;
  fields += pin === null ? "" : `,"snapshot_at":${scoreJson(pin)}`;
  const text = Buffer.from(`{"score":${scoreJson(score)},${fields}}`).toString("base64url");
  if (text.length > MAX_BYTES) {
    throw new Error(`ERR a cursor for this page exceeds zpage.max-cursor-bytes (${MAX_BYTES})`);
  }
  return text;
}

function scoreJson(score: number): string {
  const size = Math.abs(score);
  if (size === Infinity) {
    return score < 0 ? '"-inf"' : '"inf"';
  } else if (size === 0) {
    return Object.is(score, -0) ? "-0.0" : "0.0";
  } else if (size < 1e-5 || size >= 1e16) {
    return score.toExponential();
  }
  return Number.isInteger(score) ? `${score}.0` : String(score);
}

/** Reads a cursor that is not blank, for a call with this `rev`. Only the module can resume a snapshot. */
export function decode(text: string, rev: boolean | null = null, resumesWalk = false): Cursor {
  try {
    const fields = fieldsOf(text);
    const cursor = read(fields);
    const fault = directionFault(cursor, rev);
    if (fault) {
      throw new Fault(fault);
    } else if (resumesWalk && fields.v === SNAPSHOT_FORMAT) {
      throw new Fault("it belongs to a snapshot: add SNAPSHOT");
    }
    return cursor;
  } catch (error) {
    throw error instanceof Fault
      ? new InvalidCursorError(`ERR invalid cursor, got ${quoted(text)}: ${error.message}`)
      : error;
  }
}

export function directionFault(cursor: Cursor, rev: boolean | null): string | null {
  const isWrong = rev !== null && cursor.rev === !rev;
  return isWrong ? `it was made in the other direction: ${rev ? "drop" : "add"} REV` : null;
}

function fieldsOf(text: string): Fields {
  if (text.length > MAX_BYTES) {
    throw new Fault(`it is longer than zpage.max-cursor-bytes (${MAX_BYTES})`);
  } else if (text.trim() === "$") {
    throw new Fault("it needs FOLLOW, and goes after CURSOR or BEFORE");
  }
  const bytes = fromPaddedBase64(text.trim());
  if (!bytes) {
    throw new Fault(`it is not Base64URL: ${ADVICE}`);
  }
  const fields = isUtf8(bytes) ? parseJson(bytes.toString()) : null;
  if (typeof fields !== "object" || fields === null || Array.isArray(fields)) {
    throw new Fault(`it does not hold a JSON object: ${ADVICE}`);
  }
  return fields as Fields;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function fromPaddedBase64(text: string): Buffer | null {
  const bare = text.replace(/==?$/, "");
  return text.length <= Math.ceil(bare.length / 4) * 4 ? fromBase64(bare) : null;
}

function read(fields: Fields): Cursor {
  const version = field(fields, "v") ?? 1;
  if (version !== 1 && version !== SNAPSHOT_FORMAT) {
    const isNewer = typeof version === "number" && Number.isInteger(version) && version > 1;
    const fault = isNewer ? `format ${version} comes from a newer release of zpage` : WRONG_KIND;
    throw new Fault(version === 0 ? "there is no format 0" : fault);
  }
  const score = scoreOf(field(fields, "score", "last_score"));
  const pin = scoreOf(field(fields, "snapshot_at"));
  const text = textOf(field(fields, "member", "last_member"));
  const encoded = textOf(field(fields, "member_b64"));
  const rev = field(fields, "rev");
  if (rev !== null && typeof rev !== "boolean") {
    throw new Fault(WRONG_KIND);
  } else if (score === null) {
    throw new Fault("it has no score");
  } else if ((text === null) === (encoded === null)) {
    throw new Fault("it needs exactly one of member and member_b64");
  }
  const member = text === null ? fromPaddedBase64(encoded!) : Buffer.from(text);
  if (!member) {
    throw new Fault("its member_b64 is not Base64URL");
  } else if (
    version === SNAPSHOT_FORMAT &&
    !(typeof fields.moment === "string" && SNAPSHOT_MOMENT.test(fields.moment))
  ) {
    throw new Fault("it has format 2, and names no snapshot");
  }
  return { score, member, rev, pin };
}

/** The field that has one of these names, or null. */
function field(fields: Fields, name: string, alias?: string): unknown {
  if (alias && alias in fields && name in fields) {
    throw new Fault(WRONG_KIND);
  }
  return fields[name] ?? (alias && fields[alias]) ?? null;
}

function scoreOf(value: unknown): number | null {
  const score = typeof value === "string" ? parseScore(value) : Number.isFinite(value) ? Number(value) : null;
  if (score === null && value !== null) {
    throw new Fault(WRONG_KIND);
  }
  return score;
}

function textOf(value: unknown): string | null {
  if (value !== null && (typeof value !== "string" || !value.isWellFormed())) {
    throw new Fault(WRONG_KIND);
  }
  return value;
}
