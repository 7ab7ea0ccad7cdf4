package zpage.planner;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import zpage.planner.Stretches.Stretch;

/**
 * Finds the entries that land behind a follower, where the server has no history to tell of them.
 *
 * <p>The follower remembers what it has delivered lately, and reads that part of the keys again to
 * see what is new. Reading all of it at each poll would cost too much. So it counts that part
 * first, and reads only the stretches whose count has changed. A removal can hide an arrival from a
 * count, so each stretch is also read at a notice that nothing else explains, once in its time
 * unless the keys are quiet, and just before it is forgotten.
 */
final class LookBack {
  private static final int READ_ROWS = 250;

  /** At its start it takes in the cursor's whole tie, up to this many entries. */
  private static final int MOST_AT_START = 5000;

  /** A follower that has not caught up looks back this much later. */
  private static final double BUSY_SECONDS = 1;

  /** The follower takes its late entries from here. They outlast a look that fails. */
  final List<Row> late = new ArrayList<>();

  private final Function<Call, Plan<RawPage>> serve;
  private final Call call;
  private final boolean descending;
  private final double seconds;
  private final double interval;

  /** The server may yet deliver these entries, which a look after a gap has found first. */
  private final Set<Entry> found = new HashSet<>();

  private Stretches memory;
  private int rowsOfRead = READ_ROWS;
  private double lookedAt = Double.NEGATIVE_INFINITY;
  private boolean hasGap;
  private boolean owesLook;

  /** The keys may have been written until this time. */
  private double writtenAt;

  /** These two say what has come since the last look. */
  private boolean hasNotice;

  private boolean hasRows;

  /** The latest count took in this whole tie, also its entries that lay ahead of the follower. */
  private double countedTie;

  /** These three are fixed for the time of one look. */
  private Entry position;

  private boolean hasHistory;
  private double now;

  LookBack(Function<Call, Plan<RawPage>> serve, Call call, Duration reach, Duration interval) {
    this.serve = serve;
    this.call = call.with("FOLLOW", null).with("WITHINFO", null).with("WITHCURSORS", null);
    this.interval = interval.toNanos() / 1e9;
    seconds = reach.toNanos() / 1e9;
    descending = call.isDescending();
    memory = new Stretches(null, descending, clock());
  }

  /** The entries just behind the first position count as delivered. It gives them and its own. */
  Plan<List<Row>> start(Entry first) {
    return gather(new ArrayList<>(), first, first, false);
  }

  void hear(Reader.Hint hint) {
    hasNotice |= hint == Reader.Hint.WRITTEN;
    writtenAt = hint == Reader.Hint.QUIET ? writtenAt : clock();
  }

  boolean owesLook() {
    return owesLook;
  }

  /** Remembers the rows of the follower's own page, and gives those that it has not had yet. */
  List<Row> takeIn(List<Row> rows, boolean isAfterGap) {
    List<Row> fresh = rows.stream().filter(row -> !found.contains(row.entry)).toList();
    double time = clock();
    for (Row row : fresh) {
      Stretch stretch = memory.holderOf(row.entry);
      if (stretch != null && memory.add(stretch, row.entry, time) && stretch.count != null) {
        stretch.count += row.entry.score() == countedTie ? 0 : 1;
      }
    }
    hasGap |= isAfterGap;
    hasRows |= !fresh.isEmpty();
    return fresh;
  }

  boolean hasGap() {
    return hasGap;
  }

  Plan<Void> look(Cursor at, boolean isCaughtUp) {
    position = at.entry();
    hasHistory = at.moment() != null;
    now = clock();
    if (isCaughtUp && !hasGap) {
      found.clear();
    }
    boolean isTime = now >= lookedAt + interval + (isCaughtUp ? 0 : BUSY_SECONDS);
    if (!isTime && !hasGap && !memory.isOverfull()) {
      owesLook = !hasHistory && lookedAt <= writtenAt;
      return Plan.done(null);
    }
    memory.split();
    return (hasGap || hasHistory
            ? Plan.done(!hasGap)
            : readChanged().map(counted -> counted && (hasRows || !late.isEmpty() || !hasNotice)))
        .then(isCurrent -> isCurrent ? Plan.done(null) : readAll())
        .then(done -> forget())
        .then(done -> Plan.inTurn(memory.all.stream().filter(this::isDue).toList(), this::check))
        .andDo(
            done -> {
              lookedAt = now;
              owesLook = hasNotice = hasRows = false;
            });
  }

  private static double clock() {
    return System.nanoTime() / 1e9;
  }

  /** It {@code isCut} if a limit of the server has kept the rows too few so far. */
  private Plan<List<Row>> gather(List<Row> rows, Entry first, Entry from, boolean isCut) {
    if (from != null && (isCut || from.score() == first.score() && rows.size() < MOST_AT_START)) {
      return read(new Window(Range.ALL, from, null, !descending), Stretches.FEWEST_REMEMBERED)
          .then(
              batch -> {
                rows.addAll(batch.rows());
                boolean isFull = batch.rows().size() == rowsOfRead;
                boolean areFew = rows.size() < Stretches.FEWEST_REMEMBERED;
                return gather(rows, first, batch.reached(), isFull && areFew);
              });
    }
    Entry after = rows.isEmpty() ? from : rows.get(0).entry;
    return read(new Window(Range.ALL, after, null, descending), 1)
        .map(
            ahead -> {
              List<Row> behind = Row.reversed(rows);
              memory = new Stretches(from, descending, clock());
              behind.forEach(row -> memory.add(memory.oldest(), row.entry, memory.oldest().readAt));
              memory.add(memory.oldest(), first, memory.oldest().readAt);
              ahead.rows().stream().filter(row -> row.entry.equals(first)).forEach(behind::add);
              return behind;
            });
  }

  private boolean isStale(Stretch stretch) {
    return stretch.readAt <= now - seconds;
  }

  private boolean isDue(Stretch stretch) {
    return isStale(stretch) && stretch.readAt <= writtenAt && !hasHistory;
  }

  private Plan<Void> readAll() {
    return Plan.inTurn(memory.all, this::readAgain)
        .andDo(
            done -> {
              if (hasHistory) {
                late.forEach(row -> found.add(row.entry));
              }
              hasGap = false;
            });
  }

  /** It is false if the user may not count. */
  private Plan<Boolean> readChanged() {
    return count(memory.oldest().first, new Range.Bound(position.score(), false))
        .then(total -> readChanged(memory.all.size(), total));
  }

  /**
   * Goes back through the first stretches, which hold {@code total}, until the rest has its old
   * count.
   */
  private Plan<Boolean> readChanged(int stretches, Long total) {
    List<Long> counts = memory.all.stream().limit(stretches).map(each -> each.count).toList();
    if (total == null
        || stretches == 0
        || !counts.contains(null) && total == counts.stream().mapToLong(each -> each).sum()) {
      return Plan.done(total != null);
    }
    Stretch last = memory.all.get(stretches - 1);
    return (stretches == 1
            ? Plan.done(0L)
            : count(memory.oldest().first, new Range.Bound(last.first, true)))
        .then(
            rest ->
                rest == null || Objects.equals(total - rest, last.count)
                    ? readChanged(stretches - 1, rest)
                    : readAgain(last)
                        .andDo(done -> setCount(last, total - rest))
                        .then(done -> readChanged(stretches - 1, rest)));
  }

  /** Forgets what it may of the oldest stretches, each after a last read. */
  private Plan<Void> forget() {
    Stretch oldest = memory.oldest();
    if (!isStale(oldest) && !memory.isOverfull()) {
      return Plan.done(null);
    }
    List<Entry> expired = memory.expired(now - seconds);
    if (expired.size() == oldest.entries.size() && oldest.until != null) {
      return check(oldest).andDo(done -> memory.all.remove(0)).then(done -> forget());
    } else if (expired.isEmpty()) {
      oldest.readAt = isDue(oldest) ? oldest.readAt : now;
      return Plan.done(null);
    }
    Entry last = expired.get(expired.size() - 1);
    Range.Bound end =
        new Range.Bound(
            (oldest.until == null ? position : oldest.until).score(), oldest.until != null);
    return (hasHistory ? Plan.<Long>done(null) : count(last.score(), end))
        .then(
            count ->
                check(oldest)
                    .andDo(
                        done -> {
                          memory.forgetThrough(last);
                          setCount(oldest, count);
                        }));
  }

  private void setCount(Stretch stretch, Long count) {
    stretch.count = count;
    countedTie = position.score();
  }

  private Plan<Void> check(Stretch stretch) {
    return (hasHistory ? Plan.<Void>done(null) : readAgain(stretch))
        .andDo(done -> stretch.readAt = now);
  }

  /**
   * The keys' entries from the score {@code first} to {@code end}. It is null if the user may not
   * run ZCOUNT.
   */
  private Plan<Long> count(Double first, Range.Bound end) {
    String start = first == null ? descending ? "inf" : "-inf" : Scores.text(first);
    List<String> ends = descending ? List.of(end.text(), start) : List.of(start, end.text());
    return Plan.askAll(
            call.keys().stream()
                .distinct()
                .map(key -> Request.read("ZCOUNT", key, ends).onPrimary())
                .toList())
        .<Long>map(counts -> counts.stream().mapToLong(Long.class::cast).sum())
        .recover("unavailable", () -> Plan.done(null));
  }

  private Plan<Void> readAgain(Stretch stretch) {
    return readAgain(stretch, stretch.after);
  }

  private Plan<Void> readAgain(Stretch stretch, Entry from) {
    Window window =
        new Window(Range.ALL, from, stretch.until == null ? position : stretch.until, descending);
    return read(window, READ_ROWS)
        .then(
            batch -> {
              for (Row row : batch.rows()) {
                if (memory.holderOf(row.entry) == stretch && memory.add(stretch, row.entry, now)) {
                  late.add(row);
                }
              }
              return batch.reached() == null
                  ? Plan.done(null)
                  : readAgain(stretch, batch.reached());
            });
  }

  /** One page in the order of the window. It asks for less if the server's limit is lower. */
  private Plan<Merge.Batch> read(Window window, int rows) {
    Call placed =
        window.cursorsFor(call).with("COUNT", String.valueOf(Math.min(rows, rowsOfRead)));
    Plan<Merge.Batch> reading =
        serve
            .apply(placed)
            .map(
                page ->
                    new Merge.Batch(
                        placed.has("BEFORE") ? Row.reversed(page.rows()) : page.rows(),
                        page.cursor() == null ? null : Cursor.decode(page.cursor(), null).entry(),
                        false));
    return rowsOfRead == 1
        ? reading
        : reading.recover(
            "overLimit",
            () -> {
              rowsOfRead /= 2;
              return read(window, rows);
            });
  }
}
