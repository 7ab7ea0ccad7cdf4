// The last entries behind a follower, of which its cursors hold a digest.
//
// A follower that starts from such a cursor without history reads those entries again. If their digest
// differs, something has landed among them or has gone, and it cannot tell what. So it delivers them all again.

import { createHash } from "node:crypto";
import { type Cursor, decode, encode } from "./cursor.js";
import { compare, type Entry, entryIdentity, precedes } from "./order.js";
import type { RawPage, Row } from "./rows.js";
import { FEWEST_REMEMBERED } from "./stretches.js";

const DIGEST_BYTES = 6;

export class Trail {
  /** These are in the order of the walk. The last may be the follower's position. */
  #entries: (Entry & { hash: Buffer })[] = [];
  /** The follower may have missed any of these. */
  #doubted: Row[] = [];

  constructor(private readonly descending: boolean) {}

  /** `rows` are the last up to the follower's first position, in the order of the walk. */
  start(given: Cursor, rows: Row[]): void {
    rows.forEach((row) => this.#add(row));
    if (given.digest && given.digest !== this.#digest(given)) {
      const isBehind = (entry: Entry) => precedes(entry, given, this.descending);
      this.#doubted = rows.filter(isBehind).slice(-FEWEST_REMEMBERED);
      this.#entries = this.#entries.filter((entry) => !isBehind(entry));
    }
  }

  /** History gives what the follower has missed first. So after a page with room, it has had the rest. */
  repeatsBefore(page: Row[], hasHistory: boolean, isFull: boolean): Row[] {
    const coming = new Set(this.#doubted.length > 0 ? page.map(entryIdentity) : []);
    const doubted = this.#doubted.splice(0).filter((row) => !coming.has(entryIdentity(row)));
    if (!hasHistory) {
      return doubted;
    } else if (isFull) {
      this.#doubted = doubted;
    } else {
      doubted.forEach((row) => this.#add(row));
    }
    return [];
  }

  /** Counts the page as delivered, and gives each of its cursors the digest of what comes up to it. */
  handOut(page: RawPage, isBackward: boolean, keepsMoment: boolean): RawPage {
    const marked = (text: string) => {
      const at = decode(text);
      return encode(at, { ...at, digest: this.#digest(at), moment: keepsMoment ? at.moment : null });
    };
    const info = page.info && { ...page.info };
    const markEnd = (end: "first" | "last") => info && (info[end] &&= marked(info[end]));
    markEnd(isBackward ? "last" : "first");
    for (const row of isBackward ? [...page.rows].reverse() : page.rows) {
      this.#add(row);
      row.cursor &&= marked(row.cursor);
    }
    markEnd(isBackward ? "first" : "last");
    return { ...page, cursor: page.cursor && marked(page.cursor), info };
  }

  #add({ score, member }: Entry): void {
    const [entry, entries] = [{ score, member }, this.#entries];
    const at = this.#countBefore(entry);
    if (at === entries.length || compare(entries[at]!, entry, false) !== 0) {
      const bits = Buffer.allocUnsafe(8);
      // Adding zero turns -0 into 0, which the server takes as equal.
      bits.writeDoubleBE(score + 0);
      entries.splice(at, 0, { ...entry, hash: createHash("sha256").update(bits).update(member).digest() });
      entries.splice(0, entries.length - FEWEST_REMEMBERED - 1);
    }
  }

  #digest(position: Entry): string {
    const digest = Buffer.alloc(DIGEST_BYTES);
    for (const { hash } of this.#entries.slice(0, this.#countBefore(position)).slice(-FEWEST_REMEMBERED)) {
      digest.forEach((byte, at) => (digest[at] = byte ^ hash[at]!));
    }
    return digest.toString("base64url");
  }

  #countBefore(position: Entry): number {
    let count = this.#entries.length;
    while (count > 0 && !precedes(this.#entries[count - 1]!, position, this.descending)) count--;
    return count;
  }
}
