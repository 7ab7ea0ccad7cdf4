package zpage.planner;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import zpage.Info;

/**
 * The last entries behind a follower, of which its cursors hold a digest.
 *
 * <p>A follower that starts from such a cursor without history reads those entries again. If their
 * digest differs, something has landed among them or has gone, and it cannot tell what. So it
 * delivers them all again.
 */
final class Trail {
  private static final int DIGEST_BYTES = 6;

  /** Each has its hash. The last may be the follower's position. */
  private final NavigableMap<Entry, byte[]> entries;

  /** The follower may have missed any of these. */
  private List<Row> doubted = List.of();

  Trail(boolean descending) {
    entries = new TreeMap<>((first, second) -> first.compare(second, descending));
  }

  /** The rows are the last up to the follower's first position, in the order of the walk. */
  void start(Cursor given, List<Row> rows) {
    rows.forEach(this::add);
    if (given.digest() != null && !given.digest().equals(digest(given.entry()))) {
      List<Row> behind = rows.stream().filter(row -> !row.entry.equals(given.entry())).toList();
      doubted =
          behind.subList(Math.max(0, behind.size() - Stretches.FEWEST_REMEMBERED), behind.size());
      entries.headMap(given.entry()).clear();
    }
  }

  /**
   * History gives what the follower has missed first. So after a page with room, it has had the
   * rest.
   */
  List<Row> repeatsBefore(List<Row> page, boolean hasHistory, boolean isFull) {
    List<Row> rest =
        doubted.stream()
            .filter(row -> page.stream().noneMatch(coming -> coming.entry.equals(row.entry)))
            .toList();
    doubted = hasHistory && isFull ? rest : List.of();
    if (hasHistory && !isFull) {
      rest.forEach(this::add);
    }
    return hasHistory ? List.of() : rest;
  }

  /** Counts the page as delivered, and gives each cursor the digest of what comes up to it. */
  RawPage handOut(RawPage page, boolean isBackward, boolean keepsMoment) {
    UnaryOperator<String> marked = text -> text == null ? null : mark(text, keepsMoment);
    Info info = page.info();
    String near = info == null ? null : marked.apply(isBackward ? info.last() : info.first());
    for (Row row : isBackward ? Row.reversed(page.rows()) : page.rows()) {
      add(row);
      row.cursor = marked.apply(row.cursor);
    }
    if (info != null) {
      String far = marked.apply(isBackward ? info.first() : info.last());
      info = RawPage.withEnds(info, isBackward ? far : near, isBackward ? near : far);
    }
    return new RawPage(page.rows(), marked.apply(page.cursor()), info, page.way(), page.gap());
  }

  private String mark(String text, boolean keepsMoment) {
    Cursor at = Cursor.decode(text, null);
    String moment = keepsMoment ? at.moment() : null;
    return new Cursor(at.entry(), at.rev(), null, moment, false, digest(at.entry())).encode();
  }

  private void add(Row row) {
    // Adding zero turns -0 into 0, which the server takes as equal.
    byte[] score = ByteBuffer.allocate(Double.BYTES).putDouble(row.entry.score() + 0.0).array();
    entries.put(row.entry, Bytes.digest("SHA-256", Bytes.of(score) + row.entry.member()));
    if (entries.size() > Stretches.FEWEST_REMEMBERED + 1) {
      entries.pollFirstEntry();
    }
  }

  private String digest(Entry position) {
    byte[] digest = new byte[DIGEST_BYTES];
    entries.headMap(position, false).descendingMap().values().stream()
        .limit(Stretches.FEWEST_REMEMBERED)
        .forEach(
            hash -> {
              for (int at = 0; at < DIGEST_BYTES; at++) {
                digest[at] ^= hash[at];
              }
            });
    return Bytes.toBase64(digest);
  }
}
