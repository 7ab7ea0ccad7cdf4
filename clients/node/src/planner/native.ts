// A plain page from classic reads, which cost a server far less than the script does.
//
// One ZRANGE from the cursor's score also returns the part of the cursor's tie that was already seen, so it
// reads a few rows to spare and drops those. In a longer tie the page is found by rank instead. Ranks shift
// under writes, so a listing is used only if it shows by itself that it covers the page.

import { refusal } from "../errors.js";
import type { Call } from "./call.js";
import { encode } from "./cursor.js";
import { Bound, type Entry } from "./order.js";
import { ask, askAll, type Argument, type Plan, read, type Request } from "./rounds.js";
import { type Field, type RawPage, readListing } from "./rows.js";
import { LIMITS } from "./spec.js";
import { isBehind, isBeyond, queryOf, type Window } from "./window.js";

const PLAIN_OPTIONS = ["CURSOR", "BEFORE", "UNTIL", "COUNT", "REV", "MIN", "MAX", "PIN", "WITHSCORES"];
const SPARE_ROWS = 10;
const MOST_SEARCHES = 12;
const MAX_PAGE_BYTES = LIMITS.maxPageBytes;

/** What keeps a call from being plain. */
export function obstacle(call: Call): string | undefined {
  const [filter] = call.filters;
  return (
    Object.keys(call.options).find((option) => call.has(option) && !PLAIN_OPTIONS.includes(option)) ??
    (filter?.pattern ? "WHERE" : filter?.test) ??
    (call.patterns.length > 0 ? "GET" : call.keys.length > 1 ? "several keys" : undefined)
  );
}

/** Null if the cursor is deep in a tie, and it may not search that. */
export function* nativePage(call: Call, maySearch: boolean): Plan<RawPage | null> {
  const query = queryOf(call);
  let { window, pin } = query;
  const wanted = query.size + 1;
  const length = wanted + (window.start ? SPARE_ROWS : 0);
  const requests = [byScore(call, window, length)];
  if (call.has("PIN") && pin === null) {
    requests.unshift(byScore(call, { ...window, start: null, descending: true }, 1));
  }
  const [listing, highest] = (yield* askAll<Field[]>(requests)).map(readListing).reverse();
  if (highest) {
    if (!highest[0]) {
      return { rows: [], cursor: null, way: "native" };
    }
    pin = highest[0].score;
    window = { ...window, range: window.range.upTo(pin) };
  }

  const entries =
    firstEntries(listing!, length, window, wanted) ?? (maySearch && (yield* search(call, window, wanted)));
  if (!entries) {
    return null;
  }
  const rows = entries.slice(0, query.size);
  if (rows.reduce((bytes, row) => bytes + row.member.length, 0) > MAX_PAGE_BYTES) {
    throw refusal(`the memory for this page exceeds zpage.max-page-bytes (${MAX_PAGE_BYTES})`);
  }
  const cursor = entries.length > rows.length ? encode(rows.at(-1)!, { rev: query.rev, pin }) : null;
  return { rows: query.isBackward ? rows.reverse() : rows, cursor, way: "native" };
}

function readOf(call: Call, name: string, args: (Argument | number)[]): Request {
  return { ...read(name, call.key, args), readOnly: !call.onPrimary };
}

function byScore(call: Call, { range, start, until, descending }: Window, length: number): Request {
  const scores = start ? range.startingAt(start.score, descending) : range;
  const { low, high } = until ? scores.startingAt(until.score, !descending) : scores;
  const ends = descending ? [high, low, "REV"] : [low, high];
  return readOf(call, "ZRANGE", [...ends.map(String), "BYSCORE", "LIMIT", 0, length, "WITHSCORES"]);
}

/** The window's first entries, from a listing that starts no later. Null if it ends too soon. */
function firstEntries(listing: Entry[], asked: number, window: Window, wanted: number): Entry[] | null {
  const entries = listing.filter((entry) => !isBehind(window, entry) && !isBeyond(window, entry));
  const isEnough = entries.length >= wanted || listing.length < asked || isBeyond(window, listing.at(-1)!);
  return isEnough ? entries : null;
}

/** Bisects the cursor's tie by rank. Where writes move the tie meanwhile, it reads more widely. */
function* search(call: Call, window: Window, wanted: number): Plan<Entry[]> {
  const order = window.descending ? ["REV"] : [];
  for (let attempt = 0; attempt < MOST_SEARCHES; attempt++) {
    const margin = SPARE_ROWS << attempt;
    const length = wanted + 2 * margin;
    let [low, high, guess] = yield* ranks(call, window);
    while (low <= high) {
      const first = Math.max(guess - margin, 0);
      const request = readOf(call, "ZRANGE", [first, first + length - 1, ...order, "WITHSCORES"]);
      const listing = readListing(yield* ask<Field[]>(request));
      if (first > 0 && !(listing[0] && isBehind(window, listing[0]))) {
        high = first;
      } else {
        const entries = firstEntries(listing, length, window, wanted);
        if (entries) {
          return entries;
        }
        low = Math.max(guess + 1, first + listing.filter((entry) => isBehind(window, entry)).length);
      }
      guess = Math.floor((low + high) / 2);
    }
  }
  throw refusal("the cursor's tie changes too fast to be searched with classic reads, so try again");
}

/** Where the tie at the window's start begins and ends, and where in it to look first. */
function* ranks(call: Call, { start, range, descending }: Window): Plan<[number, number, number]> {
  const { score, member } = start ?? { score: range.high.score, member: Buffer.alloc(0) };
  const count = (end: Bound) =>
    readOf(call, "ZCOUNT", descending ? [String(end), "inf"] : ["-inf", String(end)]);
  const rankOfMember = readOf(call, descending ? "ZREVRANK" : "ZRANK", [member]);
  const replies = yield* askAll<Field>([
    count(new Bound(score, true)),
    count(new Bound(score)),
    rankOfMember,
  ]);
  const [low, high, rank] = replies.map((reply) => Number(reply ?? -1)) as [number, number, number];
  return [low, high, low <= rank && rank <= high ? rank : Math.floor((low + high) / 2)];
}
