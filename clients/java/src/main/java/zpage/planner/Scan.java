package zpage.planner;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * Walks the merged lanes in batches, and applies the filters that no server can, within a budget.
 */
final class Scan {
  /** A test returns the rows that pass a filter which no server can apply. */
  interface Test extends Function<List<Row>, Plan<List<Row>>> {}

  /**
   * The entries that pass a call's filters.
   *
   * @param budget the tests see at most this many entries in a scan
   */
  record Source(Lanes lanes, List<Test> tests, int budget) {}

  final List<Row> found = new ArrayList<>();
  boolean hasEnded;
  private final Source source;
  private final Window window;

  /** These are the entries of the latest tie that have failed. */
  private final List<Entry> dropped = new ArrayList<>();

  private int stalls;
  private int examined;
  private Entry reached;

  /** It gives up once the lanes have run out of budget {@code stalls} times. */
  Scan(Source source, Window window, int stalls) {
    this.source = source;
    this.window = window;
    this.stalls = stalls;
    reached = window.start();
  }

  /**
   * Goes on until it has found that many rows in all, or more. False if its budget runs out first.
   */
  Plan<Boolean> find(int wanted) {
    int size = wanted - found.size();
    if (size <= 0 || hasEnded) {
      return Plan.done(true);
    } else if (!source.tests.isEmpty()) {
      // Batches double, so that a filter that passes little takes few rounds.
      size =
          Math.min(
              Math.max(size, examined),
              Math.min(source.lanes.mostRows(), source.budget - examined));
    }
    return size == 0 || stalls == 0
        ? Plan.done(false)
        : source.lanes.read(window.from(reached), size).then(this::take).then(done -> find(wanted));
  }

  /** Those of the rows that it has found which lie between these indexes. */
  List<Row> slice(int from, int to) {
    return List.copyOf(found.subList(Math.min(from, found.size()), Math.min(to, found.size())));
  }

  /** Where the walk goes on after all that was found. That is never on an entry that has failed. */
  Plan<Entry> resume() {
    boolean descending = window.descending();
    if (hasEnded || dropped.isEmpty() || !dropped.get(dropped.size() - 1).equals(reached)) {
      return Plan.done(reached);
    } else if (!found.isEmpty()) {
      return Plan.done(
          Gaps.furthest(
              descending, Row.lastEntry(found), Gaps.beforeTie(reached.score(), descending)));
    }
    return source
        .lanes
        .first(window.from(reached).withoutUntil())
        .map(ahead -> Gaps.pastDropped(dropped, window.start(), ahead, descending));
  }

  Plan<List<Row>> passing(List<Row> rows) {
    Plan<List<Row>> passing = Plan.done(rows);
    for (Test test : source.tests) {
      passing = passing.then(left -> left.isEmpty() ? Plan.done(left) : test.apply(left));
    }
    return passing;
  }

  private Plan<Void> take(Merge.Batch batch) {
    reached = batch.reached();
    hasEnded = reached == null;
    stalls -= batch.hasStalled() ? 1 : 0;
    examined += batch.rows().size();
    return passing(batch.rows())
        .andDo(
            passing -> {
              found.addAll(passing);
              Set<Row> passed = new HashSet<>(passing);
              batch.rows().stream()
                  .filter(row -> !passed.contains(row))
                  .forEach(row -> dropped.add(row.entry));
              dropped.removeIf(
                  entry ->
                      !batch.rows().isEmpty()
                          && entry.score() != Row.lastEntry(batch.rows()).score());
            });
  }
}
