// Sealed cursors, which show nothing and cannot be changed. docs/sealed-cursors.md has the format.

import {
  createCipheriv,
  createDecipheriv,
  createHash,
  createHmac,
  createSecretKey,
  type KeyObject,
  randomBytes,
} from "node:crypto";
import { refusal } from "../errors.js";
import { type Cursor, fromBase64, MAX_BYTES } from "./cursor.js";

export const SCOPE_NEEDS_SECRETS = "a scope needs secrets, as only a sealed cursor can be bound to it";
/** Format 1 is format 2 without a list or a moment, and format 3 is format 2 with a digest. */
const FORMATS = [1, 2, 3, 4];
const CHANGES_FORMAT = 4;
const KEY_LABEL = "zpage sealed cursor 1";
const SHORTEST_SECRET = 32;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const LIST_BYTES = 7;
const DIGEST_BYTES = 6;
const REV = 1;
const HAS_PIN = 2;
const EITHER_DIRECTION = 4;
const HAS_LIST = 8;
const HAS_MOMENT = 16;
const HAS_DIGEST = 32;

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

  /** With a `list`, which is a key, the cursor belongs to that. */
  seal(cursor: Cursor, scope: Buffer, list?: Buffer): string {
    return this.#encrypt(cursor.digest ? 3 : 2, pack(cursor, list), scope);
  }

  /** With a `list`, it refuses a cursor that belongs to another. */
  open(text: string, scope: Buffer, list?: Buffer): Cursor {
    return unpack(this.#decrypt(text, scope, false), list);
  }

  /** The server has bound such a cursor to its key already. */
  sealChanges(plain: string, scope: Buffer): string {
    return this.#encrypt(CHANGES_FORMAT, Buffer.from(plain), scope);
  }

  openChanges(text: string, scope: Buffer): string {
    return this.#decrypt(text, scope, true).toString();
  }

  #encrypt(version: number, data: Buffer, scope: Buffer): string {
    const [format, nonce] = [Buffer.of(version), randomBytes(NONCE_BYTES)];
    const cipher = createCipheriv("aes-256-gcm", this.#keys[0]!, nonce).setAAD(
      Buffer.concat([format, scope]),
    );
    const parts = [format, nonce, cipher.update(data), cipher.final(), cipher.getAuthTag()];
    return Buffer.concat(parts).toString("base64url");
  }

  #decrypt(text: string, scope: Buffer, isOfChanges: boolean): Buffer {
    const data = text.length <= 2 * MAX_BYTES ? fromBase64(text) : null;
    if (!data || data.length <= 1 + NONCE_BYTES + TAG_BYTES || !FORMATS.includes(data[0]!)) {
      throw refusal("invalid cursor, it is not a sealed cursor that this release can read");
    } else if (isOfChanges !== (data[0] === CHANGES_FORMAT)) {
      throw refusal(`invalid cursor, it was ${isOfChanges ? "not " : ""}made with CHANGES`);
    }
    for (const key of this.#keys) {
      const decipher = createDecipheriv("aes-256-gcm", key, data.subarray(1, 1 + NONCE_BYTES));
      decipher.setAAD(Buffer.concat([data.subarray(0, 1), scope])).setAuthTag(data.subarray(-TAG_BYTES));
      const opened = decipher.update(data.subarray(1 + NONCE_BYTES, -TAG_BYTES));
      try {
        decipher.final();
      } catch {
        continue;
      }
      return opened;
    }
    throw refusal("invalid cursor, it was changed, or sealed with another secret or scope");
  }
}

function listHash(list: Buffer): Buffer {
  return createHash("sha256").update(list).digest().subarray(0, LIST_BYTES);
}

function pack({ score, member, rev, pin = null, moment, digest }: Cursor, list?: Buffer): Buffer {
  const head = Buffer.allocUnsafe(pin === null ? 9 : 17);
  const direction = rev === null ? EITHER_DIRECTION : rev ? REV : 0;
  head[0] = direction | (pin === null ? 0 : HAS_PIN) | (list ? HAS_LIST : 0) | (moment ? HAS_MOMENT : 0);
  head.writeDoubleBE(score, 1);
  if (pin !== null) {
    head.writeDoubleBE(pin, 9);
  }
  const marks = moment ? [Buffer.of(moment.length), Buffer.from(moment)] : [];
  if (digest) {
    head[0] |= HAS_DIGEST;
    marks.push(Buffer.from(digest, "base64url"));
  }
  return Buffer.concat([head, ...(list ? [listHash(list)] : []), ...marks, member]);
}

function unpack(data: Buffer, list?: Buffer): Cursor {
  let at = 1;
  const take = (length: number) => data.subarray(at, (at += length));
  const flags = data[0]!;
  const score = take(8).readDoubleBE();
  const pin = flags & HAS_PIN ? take(8).readDoubleBE() : null;
  const owner = flags & HAS_LIST ? take(LIST_BYTES) : null;
  if (owner && list && !owner.equals(listHash(list))) {
    throw refusal("invalid cursor, it belongs to another list");
  }
  const moment = flags & HAS_MOMENT ? take(take(1)[0]!).toString() : null;
  const digest = flags & HAS_DIGEST ? take(DIGEST_BYTES).toString("base64url") : null;
  const rev = flags & EITHER_DIRECTION ? null : Boolean(flags & REV);
  return { score, member: data.subarray(at), rev, pin, moment, digest };
}
