package zpage.planner;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * The lanes of a call, each of which is the keys of one slot.
 *
 * @param calls one for each lane, with its keys and filters, but no range, cursor or count
 * @param mostRows no command asks for more
 */
record Lanes(List<Call> calls, Function<Call, Plan<RawPage>> serve, int mostRows) {
  Lanes with(List<Call> others) {
    return new Lanes(others, serve, mostRows);
  }

  /**
   * The window's first entries: as many as are wanted, unless it ends or a lane runs out of budget.
   */
  Plan<Merge.Batch> read(Window window, int wanted) {
    return new Merge(this, window, wanted).read();
  }

  /** The first entry of a window, whether or not it passes the lanes' filters. */
  Plan<Entry> first(Window window) {
    Map<String, String> options = new LinkedHashMap<>(calls.get(0).options());
    options.keySet().retainAll(Set.of("WITHSCORES", "SNAPSHOT", "ASOF"));
    return with(calls.stream()
            .map(lane -> new Call(lane.keys(), options, List.of(), List.of(), lane.local()))
            .toList())
        .read(window, 1)
        .map(batch -> batch.rows().isEmpty() ? null : batch.rows().get(0).entry);
  }
}
