// Positions that name no entry, for a cursor that must not show what a filter has hidden.
//
// The empty member is the lowest of a tie, so a position that holds it lies between two scores. Inside a tie
// there is only a prefix of a member to stand on.

import { type Entry, precedes } from "./order.js";

const EMPTY = Buffer.alloc(0);

function nextUp(score: number): number {
  const bits = new BigInt64Array(Float64Array.of(score + 0).buffer);
  bits[0]! += score < 0 ? -1n : 1n;
  return new Float64Array(bits.buffer)[0]!;
}

/** Where a walk stands before it meets the tie at `score`. There is no such position above infinity. */
export function beforeTie(score: number, descending: boolean): Entry | null {
  return descending && score === Infinity
    ? null
    : { score: descending ? nextUp(score) : score, member: EMPTY };
}

export function furthest(descending: boolean, first: Entry | null, second: Entry | null): Entry | null {
  return !first || (second && precedes(first, second, descending)) ? second : first;
}

/**
 * Where a walk goes on that has stopped on the last of `dropped`, the entries of one tie that failed. `shown` is
 * where the walk started. `ahead` is the next entry, whether or not that passes.
 */
export function pastDropped(
  dropped: Entry[],
  shown: Entry | null,
  ahead: Entry | null,
  descending: boolean,
): Entry {
  const { score, member } = dropped.at(-1)!;
  const afterTie = beforeTie(score, !descending);
  if (afterTie && (!ahead || (ahead.score !== score && precedes(afterTie, ahead, descending)))) {
    return afterTie;
  }
  const tieStart = beforeTie(score, descending);
  if (tieStart && (!shown || precedes(shown, tieStart, descending))) {
    return tieStart;
  }
  // The tie outlasts the budget, so going back to its start would never end.
  const middle = dropped[(dropped.length - 1) >> 1]!.member;
  const [low, high] = descending ? [member, middle] : [middle, member];
  const differs = high.findIndex((byte, at) => byte !== low[at]);
  return { score, member: differs < 0 ? high : high.subarray(0, differs + 1) };
}
