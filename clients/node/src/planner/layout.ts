// Splits a call into lanes, and gives each all the work that lies in its own slot.

import { refusal } from "../errors.js";
import { Call, type Filter, hasList, keyOf } from "./call.js";
import { identity } from "./order.js";
import { slotOf, slotOfPattern } from "./slots.js";
import { LIMITS } from "./spec.js";

export class Layout {
  /** These are the paged keys, each once. */
  readonly keys: Buffer[];
  /** These are the keys of each lane, by its slot. */
  readonly lanes = new Map<unknown, Buffer[]>();

  constructor(
    call: Call,
    /** Without slots there is one lane, which is given everything. */
    private readonly hasSlots: boolean,
    /** Classic reads can neither merge nor filter, so each key is a lane and is given nothing. */
    readonly isNative: boolean,
  ) {
    this.keys = [...new Map(call.keys.map((key) => [identity(key), key])).values()];
    for (const key of this.keys) {
      const lane = isNative ? key : hasSlots && slotOf(key);
      this.lanes.set(lane, [...(this.lanes.get(lane) ?? []), key]);
    }
  }

  /** Whether every lane can apply the filter. */
  isServed(filter: Filter): boolean {
    return [...this.lanes.keys()].every((slot) => this.#canApply(slot, filter));
  }

  /** With several lanes, values are read after the merge, and only for the rows that it keeps. */
  servesValues({ patterns }: Call): boolean {
    return (
      this.lanes.size === 1 && patterns.every((pattern) => this.isServed({ pattern, test: "", operands: [] }))
    );
  }

  isOneCommand(call: Call): boolean {
    const isServed = this.servesValues(call) && call.filters.every((filter) => this.isServed(filter));
    return isServed && !call.keep && !this.isNative;
  }

  laneCalls(call: Call): Call[] {
    const { REV, WITHRANKS, MATCH, PREFIX, SNAPSHOT, ASOF, DISTINCT, MAXSCAN } = call.options;
    const shared = { REV, WITHRANKS, MATCH, PREFIX, SNAPSHOT, ASOF, WITHSCORES: true } as const;
    const WITHKEYS = call.has("WITHKEYS") || call.has("WITHINFO") || undefined;
    return [...this.lanes].map(([slot, keys]) => {
      const options = keys.length > 1 ? { ...shared, WITHKEYS, DISTINCT } : shared;
      const filters = call.filters.filter((filter) => this.#canApply(slot, filter));
      const lane = new Call({ keys, options, filters, patterns: call.patterns, onPrimary: call.onPrimary });
      return lane.filterCount > 0 ? lane.changed({ MAXSCAN }) : lane;
    });
  }

  #canApply(slot: unknown, filter: Filter): boolean {
    if (this.isNative || !this.hasSlots) {
      return !this.isNative;
    }
    const key = keyOf(filter);
    return (!key || slotOf(key) === slot) && (!filter.pattern || slotOfPattern(filter.pattern) === slot);
  }
}

/** No lane sees all of a call's filters and patterns, so none can count them. */
export function checkLimits(call: Call): void {
  if (call.filterCount > LIMITS.maxFilters) {
    throw refusal(`syntax error, a call can have at most ${LIMITS.maxFilters} filters`);
  } else if (call.patterns.length > LIMITS.maxPatterns) {
    throw refusal(`syntax error, GET can be given at most ${LIMITS.maxPatterns} times`);
  } else if (call.filters.filter(hasList).reduce((sum, it) => sum + it.operands.length, 0) > LIMITS.maxScan) {
    throw refusal(`the length of the lists exceeds zpage.max-scan (${LIMITS.maxScan})`);
  }
}
