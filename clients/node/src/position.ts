import { checkNames, InvalidCallError } from "./errors.js";
import type { Text } from "./options.js";
import { decode, encode, isBlank } from "./planner/cursor.js";
import { explained } from "./planner/explanation.js";
import { SCOPE_NEEDS_SECRETS, Sealer } from "./planner/sealing.js";

/** With `secrets`, a cursor is sealed. */
export interface Sealing {
  secrets?: readonly Text[] | null;
  scope?: Text | null;
}

/** A place in the order of a sorted set. A page from its cursor starts just past it. */
export class Position {
  readonly score: number;
  readonly member: Buffer;
  /** Null for a cursor that is good in either direction. */
  readonly rev: boolean | null;
  readonly pin: number | null;

  constructor(parts: { score: number; member?: Text; rev?: boolean | null; pin?: number | null }) {
    const { score, member = "", rev = false, pin = null } = parts;
    if ([score, pin ?? 0].some((number) => typeof number !== "number" || Number.isNaN(number))) {
      throw new TypeError("a score must be a number, and not NaN");
    }
    this.score = score;
    this.member = Buffer.from(member);
    this.rev = rev;
    this.pin = pin;
  }

  /** Null for a cursor that stands for no position. */
  static fromCursor(cursor: string, sealing: Sealing = {}): Position | null {
    const sealer = sealerOf(sealing);
    try {
      return isBlank(cursor)
        ? null
        : new Position(sealer?.open(cursor, Buffer.from(sealing.scope ?? "")) ?? decode(cursor));
    } catch (error) {
      throw explained(error, false);
    }
  }

  toCursor(sealing: Sealing = {}): string {
    return sealerOf(sealing)?.seal(this, Buffer.from(sealing.scope ?? "")) ?? encode(this, this);
  }
}

function sealerOf({ secrets, scope, ...others }: Sealing): Sealer | null {
  checkNames(others, []);
  if (secrets == null && scope != null) {
    throw new InvalidCallError(SCOPE_NEEDS_SECRETS);
  }
  return secrets == null ? null : new Sealer(secrets);
}
