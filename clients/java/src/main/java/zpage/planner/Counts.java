package zpage.planner;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import zpage.Info;

/** The info of a page that the planner has put together. Its counts are right, or else null. */
final class Counts {
  /** How many entries the range has, and how many lie up to the page's end. */
  private record Sums(long total, long passed) {}

  private final Selector selector;
  private final Selector.Selection page;
  private final Lanes lanes;
  private final Window atEnd;
  private final boolean addsUp;

  Counts(Selector selector, Window window, Selector.Selection page) {
    this.selector = selector;
    this.page = page;
    lanes = selector.source().lanes();
    atEnd = window.from(page.end()).withoutUntil();
    addsUp = selector.call().has("DISJOINT") && !selector.call().has("DISTINCT");
  }

  /** The cursors are those of the page's first and last entry. */
  Plan<Info> info(String first, String last) {
    boolean isBackward = selector.query().isBackward();
    return sumsOfLanes()
        .then(
            rough ->
                exact(rough)
                    .map(
                        sums -> {
                          if (sums != null) {
                            // Entries may have gone since the page was read.
                            long behind = Math.max(sums.passed - weight(page.rows()), 0);
                            long total = behind + weight(page.rows()) + sums.total - sums.passed;
                            long offset = isBackward ? sums.total - sums.passed : behind;
                            return new Info(
                                total,
                                offset,
                                first,
                                last,
                                offset > 0,
                                offset + weight(page.rows()) < total);
                          }
                          boolean hasBehind =
                              page.mayHaveBehind()
                                  && (rough == null || rough.passed > copies(page.rows()));
                          boolean hasAhead =
                              page.mayHaveAhead() && (rough == null || rough.total > rough.passed);
                          return new Info(
                              null,
                              null,
                              first,
                              last,
                              isBackward ? hasAhead : hasBehind,
                              isBackward ? hasBehind : hasAhead);
                        }));
  }

  /**
   * The lanes count an entry once for each key that holds it, and know nothing of the planner's own
   * tests.
   */
  private Plan<Sums> sumsOfLanes() {
    return Plan.together(
            lanes.calls(),
            lane -> {
              Call counting =
                  lane.withLookups(lane.filters(), List.of())
                      .withFlag("REV", atEnd.descending())
                      .withFlag("WITHINFO", true)
                      .withFlag("DISTINCT", false)
                      .withFlag("DISJOINT", lane.keys().size() > 1);
              return lanes.serve().apply(atEnd.appliedTo(counting, 1)).map(RawPage::info);
            })
        .map(
            infos ->
                infos.stream().anyMatch(info -> info.total() == null)
                    ? null
                    : new Sums(
                        infos.stream().mapToLong(Info::total).sum(),
                        infos.stream().mapToLong(Info::offset).sum()));
  }

  private Plan<Sums> exact(Sums rough) {
    if (rough == null || addsUp && selector.source().tests().isEmpty()) {
      return Plan.done(rough);
    }
    return (selector.source().tests().isEmpty() ? mayOverlap() : Plan.done(true))
        .then(mustScan -> mustScan ? scanned(rough) : Plan.done(rough));
  }

  private Plan<Sums> scanned(Sums rough) {
    int budget = selector.query().maxScan();
    Scan scan = new Scan(selector.source(), atEnd.from(null), 1);
    return scan.find(rough.total <= budget ? budget + 1 : 0)
        .map(
            done ->
                scan.hasEnded
                    ? new Sums(
                        weight(scan.found),
                        weight(
                            scan.found.stream().filter(row -> atEnd.isBehind(row.entry)).toList()))
                    : null);
  }

  /** Whether two keys may overlap in score. Keys that do not can share no entry. */
  private Plan<Boolean> mayOverlap() {
    List<Lanes> keys =
        lanes.calls().stream()
            .flatMap(
                lane ->
                    lane.keys().stream()
                        .map(key -> lanes.with(List.of(lane.withKeys(List.of(key))))))
            .toList();
    Window upward = new Window(atEnd.range(), null, null, false);
    return Plan.together(
            keys,
            key -> Plan.together(List.of(upward, upward.reversed()), window -> key.read(window, 1)))
        .map(
            ends -> {
              List<double[]> extents =
                  ends.stream()
                      .map(
                          pair ->
                              pair.stream()
                                  .flatMap(end -> end.rows().stream())
                                  .mapToDouble(row -> row.entry.score())
                                  .toArray())
                      .filter(extent -> extent.length == 2)
                      .sorted(Arrays::compare)
                      .toList();
              return ends.stream().flatMap(List::stream).anyMatch(Merge.Batch::hasStalled)
                  || IntStream.range(1, extents.size())
                      .anyMatch(at -> extents.get(at - 1)[1] >= extents.get(at)[0]);
            });
  }

  private long weight(List<Row> rows) {
    return addsUp ? copies(rows) : rows.size();
  }

  private static long copies(List<Row> rows) {
    return rows.stream().mapToLong(row -> row.keys.size()).sum();
  }
}
