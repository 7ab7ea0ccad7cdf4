package zpage.planner;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import zpage.Info;

/**
 * The lanes of a call, each of which is the keys of one slot.
 *
 * @param calls one for each lane, with its keys and filters, but no range, cursor or count
 * @param mostRows no command asks for more
 */
record Lanes(List<Call> calls, Function<Call, Plan<RawPage>> serve, int mostRows) {
  /**
   * The first entry of a range, whether or not it passes the lanes' filters. The prefix may be
   * null.
   */
  Plan<Entry> first(Range range, boolean descending, String prefix) {
    Map<String, String> options =
        prefix == null
            ? Map.of("WITHSCORES", Call.FLAG)
            : Map.of("WITHSCORES", Call.FLAG, "PREFIX", prefix);
    List<Call> bare =
        calls.stream()
            .map(lane -> new Call(lane.keys(), options, List.of(), List.of(), lane.local()))
            .toList();
    return new Merge(new Lanes(bare, serve, mostRows), new Window(range, null, null, descending), 1)
        .read()
        .map(Merge.Batch::reached);
  }

  /**
   * Where a follower has caught up. A prefix narrows a range of one score, as it does in the
   * module.
   */
  Plan<Entry> last(Window window, String prefix) {
    Range range = window.range();
    boolean descending = window.descending();
    return first(range, !descending, null)
        .then(
            last -> {
              if (last == null || prefix == null) {
                return Plan.done(last);
              }
              return first(range, descending, null)
                  .then(
                      first ->
                          first != null && first.score() == last.score()
                              ? first(range, !descending, prefix)
                              : Plan.done(last));
            });
  }

  /** Each lane's info at the window's start, with the way of the walk as its display order. */
  Plan<List<Info>> infos(Window window) {
    return Plan.together(
        calls,
        lane -> {
          Call counting =
              lane.withLookups(lane.filters(), List.of())
                  .withFlag("REV", window.descending())
                  .withFlag("WITHINFO", true);
          return nextRows(counting, window.withoutUntil(), 1).map(RawPage::info);
        });
  }

  Plan<RawPage> nextRows(Call lane, Window window, int count) {
    boolean rev = lane.has("REV");
    Function<Entry, String> encode =
        entry -> entry == null ? null : new Cursor(entry, rev, null).encode();
    String start = encode.apply(window.start());
    Range range = window.range();
    return serve.apply(
        (window.descending() == rev
                ? lane.with("CURSOR", start)
                : lane.with("BEFORE", start == null ? "0" : start))
            .with("UNTIL", encode.apply(window.until()))
            .with("MIN", range.low().equals(Range.ALL.low()) ? null : range.low().text())
            .with("MAX", range.high().equals(Range.ALL.high()) ? null : range.high().text())
            .with("COUNT", String.valueOf(count)));
  }
}
