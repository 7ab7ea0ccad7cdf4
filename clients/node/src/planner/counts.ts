// The info of a page that the planner has put together. Its counts are right, or else null.

import type { Info } from "../page.js";
import { Lanes } from "./merge.js";
import type { Range } from "./order.js";
import { type Plan, together } from "./rounds.js";
import type { Row } from "./rows.js";
import { Scan } from "./scan.js";
import type { Selection, Selector } from "./selection.js";
import { isBehind, reading, type Window } from "./window.js";

/** How many entries the range has, and how many lie up to the page's end. */
type Counts = { all: number; passed: number } | null;

const copies = (rows: Row[]) => rows.reduce((sum, row) => sum + row.keys!.length, 0);

/** It leaves the cursors to its caller. */
export function* infoOf({ call, query, source }: Selector, window: Window, page: Selection): Plan<Info> {
  const atEnd = { ...window, start: page.end, until: null };
  // The lanes count an entry once for each key that holds it, and know nothing of the planner's own tests.
  let counts = yield* sums(source.lanes, atEnd);
  let hasBehind = page.mayHaveBehind && (!counts || counts.passed > copies(page.rows));
  let hasAhead = page.mayHaveAhead && (!counts || counts.all > counts.passed);
  const addsUp = call.has("DISJOINT") && !call.has("DISTINCT");
  const weight = (rows: Row[]) => (addsUp ? copies(rows) : rows.length);
  if (counts && (source.tests.length > 0 || (!addsUp && (yield* overlap(source.lanes, window.range))))) {
    const scan = new Scan(source, { ...atEnd, start: null });
    yield* scan.find(counts.all <= query.maxScan ? query.maxScan + 1 : 0);
    const passed = weight(scan.found.filter((row) => isBehind(atEnd, row)));
    counts = scan.hasEnded ? { all: weight(scan.found), passed } : null;
  }

  let [total, offset]: [number | null, number | null] = [null, null];
  if (counts) {
    // Entries may have gone since the page was read.
    const [behind, ahead] = [Math.max(counts.passed - weight(page.rows), 0), counts.all - counts.passed];
    [total, offset] = [behind + weight(page.rows) + ahead, query.isBackward ? ahead : behind];
    [hasBehind, hasAhead] = [behind > 0, ahead > 0];
  }
  const [hasPrev, hasNext] = query.isBackward ? [hasAhead, hasBehind] : [hasBehind, hasAhead];
  return { total, offset, first: null, last: null, hasPrev, hasNext };
}

function* sums({ calls, serve }: Lanes, window: Window): Plan<Counts> {
  const options = { REV: window.descending || undefined, WITHINFO: true, DISTINCT: undefined } as const;
  const counting = calls.map((lane) =>
    lane.with({ patterns: [] }).changed({ ...options, DISJOINT: lane.keys.length > 1 || undefined }),
  );
  const pages = yield* together(counting.map((call) => serve(reading(window, call, 1))));
  const sum = (name: "total" | "offset") => pages.reduce((sum, { info }) => sum + (info![name] ?? NaN), 0);
  return Number.isNaN(sum("total")) ? null : { all: sum("total"), passed: sum("offset") };
}

/** Whether two keys may overlap in score. Keys that do not can share no entry. */
function* overlap({ calls, serve }: Lanes, range: Range): Plan<boolean> {
  const keys = calls.flatMap((lane) =>
    lane.keys.map((key) => new Lanes([lane.with({ keys: [key] })], serve, 1)),
  );
  const end = (key: Lanes, descending: boolean) =>
    key.read({ range, start: null, until: null, descending }, 1);
  const ends = yield* together(keys.map((key) => together([end(key, false), end(key, true)])));
  const extents = ends
    .map((pair) => pair.flatMap(({ rows }) => rows.map((row) => row.score)))
    .filter((extent): extent is [number, number] => extent.length === 2)
    .sort(([first], [second]) => Number(first > second) - Number(first < second));
  return (
    ends.flat().some((batch) => batch.hasStalled) ||
    extents.slice(1).some(([low], at) => extents[at]![1] >= low)
  );
}
