package zpage.planner;

import java.util.List;
import java.util.function.Function;
import zpage.Info;

/** Counts the entries of the range that pass, for WITHINFO and AROUND. */
final class Counts {
  private final Call call;

  /** It is false where the budget does not cover the range. */
  boolean areKnown;

  long total;

  /** The index of the member of AROUND, or -1. */
  long centre = -1;

  /** These are the entries that the walk has passed. */
  private long behind;

  private boolean isAnyBehind;

  /** The sums of the lanes' own counts. */
  Counts(Call call, List<Info> infos) {
    this.call = call;
    areKnown = infos.stream().allMatch(info -> info.total() != null);
    isAnyBehind = infos.stream().anyMatch(Info::hasPrev);
    if (areKnown) {
      total = infos.stream().mapToLong(Info::total).sum();
      behind = infos.stream().mapToLong(Info::offset).sum();
    }
  }

  /** Counts again, by a scan of the whole range that applies the planner's own tests. */
  Plan<Counts> recount(Scan scan, int step, Window window) {
    total = 0;
    behind = 0;
    Function<List<Row>, Object> add =
        rows -> {
          for (Row row : rows) {
            centre = row.entry.member().equals(call.option("AROUND", null)) ? total : centre;
            total += copies(row);
            behind = window.isBehind(row.entry) ? total : behind;
          }
          return null;
        };
    return Plan.repeatWhile(scan::canGoOn, () -> scan.step(step).map(add))
        .map(
            ended -> {
              areKnown = scan.hasEnded;
              return this;
            });
  }

  Info info(List<Row> rows, boolean isBackward, boolean hasMore, String first, String last) {
    if (!areKnown) {
      return new Info(
          null,
          null,
          first,
          last,
          isBackward ? hasMore : isAnyBehind,
          isBackward ? isAnyBehind : hasMore);
    }
    long covered = rows.stream().mapToLong(this::copies).sum();
    // Entries may have come since they were counted.
    long all = Math.max(total, behind + covered);
    long offset = isBackward ? all - behind - covered : behind;
    return new Info(all, offset, first, last, offset > 0, offset + covered < all);
  }

  private int copies(Row row) {
    return call.has("DISTINCT") ? 1 : row.keys.size();
  }
}
