// Sealed cursors, which show nothing and cannot be changed. docs/sealed-cursors.md has the format.

import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  type KeyObject,
  randomBytes,
} from "node:crypto";
import { InvalidCursorError } from "../errors.js";
import { type Cursor, fromBase64, MAX_BYTES } from "./cursor.js";

export const SCOPE_NEEDS_SECRETS = "a scope needs secrets, as only a sealed cursor can be bound to it";
const VERSION = Buffer.of(1);
const KEY_LABEL = "zpage sealed cursor 1";
const SHORTEST_SECRET = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const REV = 1;
const HAS_PIN = 2;
const EITHER_DIRECTION = 4;

export class Sealer {
  readonly #keys: KeyObject[];

  constructor(secrets: readonly (string | Buffer)[]) {
    if (!(secrets instanceof Array)) {
      throw new TypeError("secrets must be an array, with the secret that seals first");
    } else if (
      secrets.length === 0 ||
      secrets.some((secret) => Buffer.byteLength(secret ?? "") < SHORTEST_SECRET)
    ) {
      throw new RangeError(`sealing needs a secret, and each must have at least ${SHORTEST_SECRET} bytes`);
    }
    this.#keys = secrets.map((secret) =>
      createSecretKey(createHmac("sha256", secret).update(KEY_LABEL).digest()),
    );
  }

  seal(cursor: Cursor, scope: Buffer): string {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv("aes-256-gcm", this.#keys[0]!, nonce).setAAD(
      Buffer.concat([VERSION, scope]),
    );
    const parts = [VERSION, nonce, cipher.update(pack(cursor)), cipher.final(), cipher.getAuthTag()];
    return Buffer.concat(parts).toString("base64url");
  }

  open(text: string, scope: Buffer): Cursor {
    const data = text.length <= 2 * MAX_BYTES ? fromBase64(text) : null;
    if (!data || data.length <= 1 + NONCE_BYTES + TAG_BYTES || data[0] !== VERSION[0]) {
      throw new InvalidCursorError(
        "ERR invalid cursor, it is not a sealed cursor that this release can read",
      );
    }
    for (const key of this.#keys) {
      const decipher = createDecipheriv("aes-256-gcm", key, data.subarray(1, 1 + NONCE_BYTES));
      decipher.setAAD(Buffer.concat([VERSION, scope])).setAuthTag(data.subarray(-TAG_BYTES));
      const opened = decipher.update(data.subarray(1 + NONCE_BYTES, -TAG_BYTES));
      try {
        decipher.final();
      } catch {
        continue;
      }
      return unpack(opened);
    }
    throw new InvalidCursorError(
      "ERR invalid cursor, it was changed, or sealed with another secret or scope",
    );
  }
}

function pack({ score, member, rev, pin }: Cursor): Buffer {
  const data = Buffer.allocUnsafe((pin === null ? 9 : 17) + member.length);
  data[0] = (rev === null ? EITHER_DIRECTION : rev ? REV : 0) | (pin === null ? 0 : HAS_PIN);
  const end = data.writeDoubleBE(score, 1);
  member.copy(data, pin === null ? end : data.writeDoubleBE(pin, end));
  return data;
}

function unpack(data: Buffer): Cursor {
  const flags = data[0]!;
  return {
    score: data.readDoubleBE(1),
    member: data.subarray(flags & HAS_PIN ? 17 : 9),
    rev: flags & EITHER_DIRECTION ? null : Boolean(flags & REV),
    pin: flags & HAS_PIN ? data.readDoubleBE(9) : null,
  };
}
