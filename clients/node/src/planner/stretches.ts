// What a follower remembers of the entries that it has delivered, in stretches that are read one by one.

import { compare, type Entry, entryIdentity, precedes } from "./order.js";

export const FEWEST_REMEMBERED = 100;
export const MOST_REMEMBERED = 50_000;
const STRETCH_ENTRIES = 100;

interface Delivery extends Entry {
  time: number;
  number: number;
}

/** A run of whole ties. Only the oldest stretch can start inside one. */
export interface Stretch {
  /** A read of it starts after this position. */
  after: Entry | null;
  /** The stretch starts at this score. */
  first: number;
  /** This is the first entry of the next stretch. */
  until: Entry | null;
  /** Its last regular read was at this time. Other reads do not count, or they would put off forgetting. */
  readAt: number;
  /** The keys held this many entries in it just before it was read, if that is known. */
  count: number | null;
  entries: Map<string, Delivery>;
}

export class Stretches {
  /** They are in the order of the walk. */
  all: Stretch[];
  #deliveries = 0;

  constructor(
    after: Entry | null,
    private readonly descending: boolean,
    now: number,
  ) {
    const first = after?.score ?? (descending ? Infinity : -Infinity);
    this.all = [{ after, first, until: null, readAt: now, count: null, entries: new Map() }];
  }

  get size(): number {
    return this.all.reduce((sum, stretch) => sum + stretch.entries.size, 0);
  }

  get oldest(): Stretch {
    return this.all[0]!;
  }

  /** An entry that lies before all that is remembered has none. */
  holderOf(entry: Entry): Stretch | undefined {
    const { after } = this.oldest;
    return after && !precedes(after, entry, this.descending)
      ? undefined
      : this.all.findLast(({ first }) => (this.descending ? entry.score <= first : entry.score >= first));
  }

  /** Says whether the entry is new. */
  add({ entries }: Stretch, entry: Entry, time: number): boolean {
    const isNew = !entries.has(entryIdentity(entry));
    if (isNew) {
      // A member can be a slice of the driver's buffer, all of which it would keep alive.
      const member = Buffer.from(entry.member);
      entries.set(entryIdentity(entry), { score: entry.score, member, time, number: ++this.#deliveries });
    }
    return isNew;
  }

  /** Splits long stretches between ties, so that one late entry takes only a short read. */
  split(): void {
    this.all = this.all.flatMap((stretch) => this.#parts(stretch));
  }

  /** The oldest stretch's first entries, as far as they may be forgotten. */
  expired(deliveredBy: number): Entry[] {
    const ordered = this.#ordered(this.oldest);
    const latest = this.#deliveries - FEWEST_REMEMBERED;
    const young = ordered.findIndex(({ time, number }) => time > deliveredBy || number > latest);
    // A tenth goes at the limit, so that the next delivery does not reach it again.
    const excess = this.size > MOST_REMEMBERED ? this.size - MOST_REMEMBERED * 0.9 : 0;
    return young < 0 ? ordered : ordered.slice(0, Math.max(young, excess));
  }

  forgetThrough(last: Entry): void {
    const { oldest } = this;
    [oldest.after, oldest.first] = [last, last.score];
    oldest.entries = new Map(
      [...oldest.entries].filter(([, entry]) => precedes(last, entry, this.descending)),
    );
  }

  #ordered({ entries }: Stretch): Delivery[] {
    return [...entries.values()].sort((first, second) => compare(first, second, this.descending));
  }

  #parts(stretch: Stretch): Stretch[] {
    const ordered = stretch.entries.size < 2 * STRETCH_ENTRIES ? [] : this.#ordered(stretch);
    // The count can be shared out only if the keys hold nothing else there, and nothing twice.
    const isCounted = stretch.count === stretch.entries.size;
    const parts: Stretch[] = [];
    let start = 0;
    for (const [at, until] of ordered.entries()) {
      if (at - start >= STRETCH_ENTRIES && until.score !== ordered[at - 1]!.score) {
        const moved = ordered.slice(start, at);
        const entries = new Map(moved.map((entry) => [entryIdentity(entry), entry]));
        const readAt = moved.reduce((latest, { time }) => Math.max(latest, time), 0);
        parts.push({ ...stretch, until, readAt, count: isCounted ? moved.length : null, entries });
        entries.forEach((_, name) => stretch.entries.delete(name));
        [stretch.after, stretch.first, start] = [ordered[at - 1]!, until.score, at];
        stretch.count = isCounted ? stretch.entries.size : null;
      }
    }
    return [...parts, stretch];
  }
}
