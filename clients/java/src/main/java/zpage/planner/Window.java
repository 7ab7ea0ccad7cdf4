package zpage.planner;

import java.util.Objects;
import java.util.function.Function;

/**
 * The part of the range that lies between a call's cursors, each of which may be null.
 *
 * @param descending the direction of the walk, which with BEFORE is the reverse of display order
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

  Window reversed() {
    return new Window(range, start, until, !descending);
  }

  /** The call with this window's cursors in place of its own. */
  Call cursorsFor(Call call) {
    boolean rev = call.has("REV");
    Function<Entry, String> encode =
        entry -> entry == null ? null : new Cursor(entry, rev, null, null).encode();
    String from = encode.apply(start);
    return call.with("CURSOR", descending == rev ? from : null)
        .with("BEFORE", descending == rev ? null : Objects.requireNonNullElse(from, "0"))
        .with("UNTIL", encode.apply(until));
  }

  /** The call that reads the first entries of this window. */
  Call appliedTo(Call call, int count) {
    return cursorsFor(call)
        .with("MIN", range.low().equals(Range.ALL.low()) ? null : range.low().text())
        .with("MAX", range.high().equals(Range.ALL.high()) ? null : range.high().text())
        .with("COUNT", String.valueOf(count));
  }

  boolean isBehind(Entry entry) {
    return start != null && !start.precedes(entry, descending)
        || (descending ? range.isAbove(entry.score()) : range.isBelow(entry.score()));
  }

  boolean isBeyond(Entry entry) {
    return new Window(range, until, null, !descending).isBehind(entry);
  }
}
