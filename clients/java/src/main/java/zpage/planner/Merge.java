package zpage.planner;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reads the first entries of a window from all lanes.
 *
 * <p>Reading a whole page from every lane would move far too much. So each lane is first asked for
 * a few rows. A lane whose rows reach past the last of the best so far can add nothing, and the
 * rest are asked again. Only the best rows are kept, so memory grows with the lanes and the page,
 * and not with their product.
 */
final class Merge {
  /**
   * What a merge has found.
   *
   * @param rows in the order of the walk
   * @param reached every entry up to this one has been seen. It is null at the end of the window
   * @param hasStalled a lane has run out of budget there
   */
  record Batch(List<Row> rows, Entry reached, boolean hasStalled) {}

  /** A lane, and the entry after which it goes on. */
  private record LaneAt(Call call, Entry at) {}

  private final Lanes lanes;
  private final Window window;
  private final int wanted;
  private List<Row> rows = new ArrayList<>();
  private List<LaneAt> needed;
  private boolean isFirstRound;
  private boolean hasMore;

  /** The earliest point at which a lane has run out of budget. */
  private Entry stall;

  Merge(Lanes lanes, Window window, int wanted) {
    this.lanes = lanes;
    this.window = window;
    this.wanted = wanted;
    needed = lanes.calls().stream().map(call -> new LaneAt(call, window.start())).toList();
    isFirstRound = needed.size() > 1;
  }

  Plan<Batch> read() {
    return Plan.repeatWhile(() -> !needed.isEmpty(), this::round)
        .map(
            ended ->
                new Batch(
                    rows,
                    hasMore || stall != null ? edge() : null,
                    rows.size() < wanted && stall != null));
  }

  private Plan<?> round() {
    int fairShare = Math.max(2, (2 * wanted + needed.size() - 1) / needed.size());
    int share = Math.min(Math.min(wanted, lanes.mostRows()), fairShare);
    return Plan.together(
            needed, lane -> lanes.serve().apply(windowOf(lane).appliedTo(lane.call, share)))
        .map(
            pages -> {
              List<LaneAt> unfinished = new ArrayList<>();
              for (int index = 0; index < pages.size(); index++) {
                take(needed.get(index).call, pages.get(index), share, unfinished);
              }
              rows = best();
              Entry edge = edge();
              needed =
                  unfinished.stream()
                      .filter(
                          lane ->
                              lane.at == null
                                  || edge == null
                                  || lane.at.precedes(edge, window.descending()))
                      .toList();
              hasMore |= needed.size() < unfinished.size();
              isFirstRound = false;
              return null;
            });
  }

  /**
   * At first a lane may start with the cursor's whole tie, as a bound is much shorter than a
   * cursor.
   */
  private Window windowOf(LaneAt lane) {
    return isFirstRound && lane.at != null && lane.call.filterCount() == 0
        ? window.from(null).within(window.range().startingAt(lane.at.score(), window.descending()))
        : window.from(lane.at);
  }

  private void take(Call lane, RawPage page, int share, List<LaneAt> unfinished) {
    for (Row row : page.rows()) {
      row.keys = row.keys.isEmpty() ? List.of(lane.key()) : row.keys;
      if (!window.isBehind(row.entry)) {
        rows.add(row);
      }
    }
    if (page.cursor() != null && page.rows().size() == share) {
      Entry reached =
          Gaps.furthest(window.descending(), page.rows().get(0).entry, Row.lastEntry(page.rows()));
      unfinished.add(new LaneAt(lane, window.isBehind(reached) ? window.start() : reached));
    } else if (page.cursor() != null) {
      stall =
          Gaps.furthest(!window.descending(), stall, Cursor.decode(page.cursor(), null).entry());
    }
  }

  private Entry edge() {
    return rows.size() == wanted ? rows.get(wanted - 1).entry : stall;
  }

  /** In order, with an entry that lanes share only once, and with none past the stall. */
  private List<Row> best() {
    rows.sort((first, second) -> first.entry.compare(second.entry, window.descending()));
    List<Row> merged = new ArrayList<>();
    Row last = null;
    for (Row row : rows) {
      if (last != null && last.entry.equals(row.entry)) {
        last.keys = Stream.concat(last.keys.stream(), row.keys.stream()).toList();
      } else if (merged.size() == wanted
          || stall != null && stall.precedes(row.entry, window.descending())) {
        hasMore |= merged.size() == wanted;
        break;
      } else {
        merged.add(last = row);
      }
    }
    return merged;
  }
}
