// Plain cursors. docs/commands.md has the format.

import { isUtf8 } from "node:buffer";
import { quoted, refusal } from "../errors.js";
import { type Entry, parseScore } from "./order.js";
import { LIMITS } from "./spec.js";

export const MAX_BYTES = LIMITS.maxCursorBytes;
const ADVICE = "pass a reply's cursor as it is, or 0 to start";
const WRONG_KIND = "a field is repeated or has a value of the wrong kind";
const SNAPSHOT_FORMAT = 2;
const CHANGES_FORMAT = 3;
const MOMENT = /^[0-9a-f]{1,16}(-[0-9a-f]{1,16}){1,2}$/i;
const DIGEST = /^[\w-]{8}$/;

/** What a cursor holds besides its position. */
export interface Marks {
  /** It is null if the cursor is good in either direction. */
  rev: boolean | null;
  pin?: number | null;
  moment?: string | null;
  /** It stands for the last entries that a follower has delivered before this position. */
  digest?: string | null;
}

export interface Cursor extends Entry, Marks {
  /** The server did not hold the follower's moment, so late entries may have been missed. */
  hasGap?: boolean;
}

/** Says what is wrong with a cursor. */
class Fault extends Error {}

type Fields = Record<string, unknown>;

/** The text without the white space that the module takes off. */
export function trimmed(text: string): string {
  const isBlank = (at: number) => " \t\n\f\r".includes(text[at]!);
  let [from, to] = [0, text.length];
  while (from < to && isBlank(from)) from++;
  while (from < to && isBlank(to - 1)) to--;
  return text.slice(from, to);
}

/** Whether it stands for no position. */
export function isBlank(text: string): boolean {
  return ["", "0"].includes(trimmed(text));
}

export function isSnapshot({ moment }: Pick<Marks, "moment">): boolean {
  return moment?.split("-").length === 3;
}

/** Whether a follower's page between these cursors was read without the moment that it came with. */
export function hasGap(start: Cursor | null, end: Cursor | null): boolean {
  return Boolean(start?.moment && end && (end.hasGap || !end.moment));
}

/** It gives null for a cursor that is blank. */
export function decodeOptional(text: string | null, rev?: boolean): Cursor | null {
  return text === null || isBlank(text) ? null : decode(text, rev);
}

export function invalidCursor(text: string, fault: string): Error {
  return refusal(`invalid cursor, got ${quoted(text)}: ${fault}`);
}

/** Null unless `text` is the one way to write its bytes. */
export function fromBase64(text: string): Buffer | null {
  const bytes = Buffer.from(text, "base64url");
  return bytes.toString("base64url") === text ? bytes : null;
}

export function encode({ score, member }: Entry, { rev, pin, moment, digest }: Marks): string {
  const isText = isUtf8(member);
  const json = JSON.stringify({
    score: scoreField(score),
    member: isText ? member.toString() : undefined,
    member_b64: isText ? undefined : member.toString("base64url"),
    rev: rev ?? undefined,
    snapshot_at: pin == null ? undefined : scoreField(pin),
    moment: moment ?? undefined,
    v: isSnapshot({ moment }) ? SNAPSHOT_FORMAT : undefined,
    d: digest ?? undefined,
  });
  const text = Buffer.from(json).toString("base64url");
  if (text.length > MAX_BYTES) {
    throw refusal(`a cursor for this page exceeds zpage.max-cursor-bytes (${MAX_BYTES})`);
  }
  return text;
}

/** JSON has no number for an infinity. */
function scoreField(score: number): number | string {
  return Number.isFinite(score) ? score : score < 0 ? "-inf" : "inf";
}

/** Reads a cursor that is not blank, for a call with this `rev`. */
export function decode(text: string, rev: boolean | null = null): Cursor {
  try {
    const cursor = read(fieldsOf(text));
    const fault = directionFault(cursor, rev);
    if (fault) {
      throw new Fault(fault);
    }
    return cursor;
  } catch (error) {
    throw error instanceof Fault ? invalidCursor(text, error.message) : error;
  }
}

export function directionFault(cursor: Cursor, rev: boolean | null): string | null {
  const isWrong = rev !== null && cursor.rev === !rev;
  return isWrong ? `it was made in the other direction: ${rev ? "drop" : "add"} REV` : null;
}

function fieldsOf(text: string): Fields {
  if (text.length > MAX_BYTES) {
    throw new Fault(`it is longer than zpage.max-cursor-bytes (${MAX_BYTES})`);
  } else if (trimmed(text) === "$") {
    throw new Fault("it needs FOLLOW, and goes after CURSOR or BEFORE");
  }
  const bytes = fromPaddedBase64(trimmed(text));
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
  if (version === CHANGES_FORMAT) {
    throw new Fault("it was made with CHANGES");
  } else if (version !== 1 && version !== SNAPSHOT_FORMAT) {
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
  }
  // A cursor that was made by hand may have a field of this name, with any value.
  const named = typeof fields.moment === "string" && MOMENT.test(fields.moment) ? fields.moment : null;
  const moment = isSnapshot({ moment: named }) === (version === SNAPSHOT_FORMAT) ? named : null;
  if (version === SNAPSHOT_FORMAT && !moment) {
    throw new Fault("it has format 2, and names no snapshot");
  }
  const digest = typeof fields.d === "string" && DIGEST.test(fields.d) ? fields.d : null;
  return { score, member, rev, pin, moment, digest, hasGap: "gap" in fields };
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
