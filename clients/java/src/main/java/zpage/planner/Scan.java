package zpage.planner;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Walks the merged lanes in batches, and applies the filters that no server can, within a budget.
 */
final class Scan {
  /** It gives those of the rows that pass. */
  interface Test extends Function<List<Row>, Plan<List<Row>>> {}

  private final Lanes lanes;
  private final List<Test> tests;
  private final int budget;
  private int examined;
  private boolean isOutOfBudget;

  /** Its start moves on with the scan. */
  Window window;

  boolean hasEnded;

  /** The budget is how many entries the tests may see. */
  Scan(Lanes lanes, List<Test> tests, Window window, int budget) {
    this.lanes = lanes;
    this.tests = tests;
    this.window = window;
    this.budget = budget;
  }

  boolean canGoOn() {
    return !hasEnded && !isOutOfBudget;
  }

  /** The rows of the next batch that pass. They may be more or fewer than are wanted. */
  Plan<List<Row>> step(int wanted) {
    // Batches double, so that a filter that passes little takes few rounds.
    int size =
        tests.isEmpty()
            ? wanted
            : Math.min(Math.max(wanted, examined), Math.min(lanes.mostRows(), budget - examined));
    return new Merge(lanes, window, size)
        .read()
        .then(
            batch -> {
              hasEnded = batch.reached() == null;
              window = hasEnded ? window : window.from(batch.reached());
              examined += batch.rows().size();
              isOutOfBudget =
                  batch.isOutOfBudget() || !tests.isEmpty() && !hasEnded && examined >= budget;
              Plan<List<Row>> passing = Plan.done(batch.rows());
              for (Test test : tests) {
                passing = passing.then(rows -> rows.isEmpty() ? Plan.done(rows) : test.apply(rows));
              }
              return passing;
            });
  }

  /** At least as many rows as are wanted, unless it cannot go on. */
  Plan<List<Row>> take(int wanted) {
    List<Row> rows = new ArrayList<>();
    return Plan.repeatWhile(
            () -> rows.size() < wanted && canGoOn(),
            () -> step(wanted - rows.size()).map(rows::addAll))
        .map(ended -> rows);
  }
}
