package zpage.planner;

/**
 * The part of the range that lies between a call's cursors, each of which may be null.
 *
 * @param descending the way that the walk goes, which with BEFORE is the reverse of display order
 */
record Window(Range range, Entry start, Entry until, boolean descending) {
  Window from(Entry start) {
    return new Window(range, start, until, descending);
  }

  Window within(Range range) {
    return new Window(range, start, until, descending);
  }

  Window withoutUntil() {
    return new Window(range, start, null, descending);
  }

  boolean isBehind(Entry entry) {
    return start != null && !start.precedes(entry, descending)
        || (descending ? range.isAbove(entry.score()) : range.isBelow(entry.score()));
  }

  boolean isBeyond(Entry entry) {
    return new Window(range, until, null, !descending).isBehind(entry);
  }
}
