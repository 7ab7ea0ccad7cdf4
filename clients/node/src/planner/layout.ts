// Splits a call into lanes, and gives each all the work that lies in its own slot.

import { Call, type Filter, keyOf } from "./call.js";
import { identity } from "./lookups.js";
import { slotOf, slotOfPattern } from "./slots.js";

const MAX_FILTERS = 16;
const MAX_PATTERNS = 64;

export class Layout {
  /** The paged keys, each once. */
  readonly keys: Buffer[];
  /** The keys of each lane, by its slot. */
  readonly lanes = new Map<unknown, Buffer[]>();

  /** Without slots there is one lane, which is given everything. */
  constructor(
    call: Call,
    private readonly hasSlots: boolean,
    laneForEachKey: boolean,
  ) {
    this.keys = [...new Map(call.keys.map((key) => [identity(key), key])).values()];
    for (const key of this.keys) {
      const lane = hasSlots && (laneForEachKey ? key : slotOf(key));
      this.lanes.set(lane, [...(this.lanes.get(lane) ?? []), key]);
    }
  }

  /** Whether every lane can apply the filter. */
  isServed(filter: Filter): boolean {
    return [...this.lanes.keys()].every((slot) => this.#liesIn(slot, filter));
  }

  /** With several lanes, values are read after the merge, and only for the rows that it keeps. */
  servesValues({ patterns }: Call): boolean {
    return (
      this.lanes.size === 1 && patterns.every((pattern) => this.isServed({ pattern, test: "", operands: [] }))
    );
  }

  isOneCommand(call: Call): boolean {
    return this.servesValues(call) && call.filters.every((filter) => this.isServed(filter));
  }

  laneCalls(call: Call): Call[] {
    const { REV, WITHRANKS, MATCH, PREFIX, DISTINCT, MAXSCAN } = call.options;
    const patterns = this.servesValues(call) ? call.patterns : [];
    const WITHKEYS = call.has("WITHKEYS") || call.has("WITHINFO") || undefined;
    // The lanes' counts are added up, so each lane adds up those of its keys.
    const DISJOINT = call.has("WITHINFO") || undefined;
    return [...this.lanes].map(([slot, keys]) => {
      const options = {
        REV,
        WITHRANKS,
        MATCH,
        PREFIX,
        WITHSCORES: true,
        ...(keys.length > 1 && { WITHKEYS, DISTINCT, DISJOINT }),
      } as const;
      const filters = call.filters.filter((filter) => this.#liesIn(slot, filter));
      const lane = new Call({ keys, options, filters, patterns, onPrimary: call.onPrimary });
      return lane.filterCount > 0 ? lane.changed({ MAXSCAN }) : lane;
    });
  }

  #liesIn(slot: unknown, filter: Filter): boolean {
    const key = keyOf(filter);
    return (
      !this.hasSlots ||
      ((!key || slotOf(key) === slot) && (!filter.pattern || slotOfPattern(filter.pattern) === slot))
    );
  }
}

/** No lane sees all of a call's filters and patterns, so none can count them. */
export function checkLimits(call: Call): void {
  if (call.filterCount > MAX_FILTERS) {
    throw new Error(`ERR syntax error, a call can have at most ${MAX_FILTERS} filters`);
  } else if (call.patterns.length > MAX_PATTERNS) {
    throw new Error(`ERR syntax error, GET can be given at most ${MAX_PATTERNS} times`);
  }
}
