package zpage.planner;

import java.util.List;
import java.util.function.Predicate;

/**
 * A follower, a watcher or a reader of changes. It always reads over the application's connection,
 * and a notice or a wait only says when.
 */
public abstract class Reader<P> {
  public static final int WAIT_SECONDS = 1;

  /** What the notices say of a reader's keys since its last step. */
  public enum Hint {
    NONE,
    WRITTEN,
    QUIET
  }

  /** A pager hands out the page, if that is not null. It pauses once the reader has caught up. */
  public record Step<P>(P page, boolean isCaughtUp) {}

  final Planner planner;
  Call call;
  private boolean keepFailed;

  Reader(Planner planner) {
    this.planner = planner;
  }

  /** The plan for the next step. */
  public abstract Plan<Step<P>> next(Hint hint);

  /** It is null if no one node can tell when there is a page. */
  public Request waitingRequest() {
    return null;
  }

  /** It reads when any of these is written. */
  public List<String> keys() {
    return call.keys();
  }

  /** Whether it has work left for the next poll, even if nothing is written. */
  public boolean owesTurn() {
    return false;
  }

  /** Whether it reads at most once in a poll. */
  public boolean isPaced() {
    return false;
  }

  /** Throws the application's exception if the error ends the reader. */
  public void recover(RuntimeException error) {
    // To fix `$` at a later time would lose what came meanwhile.
    if (keepFailed || Errors.willRecur(error) || call.startsAtDollar()) {
      throw planner.explain(error);
    }
  }

  /** Only one node knows a reader's moment, and a replica would hide what a notice tells of. */
  final void start(Call opened) {
    Predicate<Row> keep = opened.local().keep();
    call = opened.onPrimary().withKeep(keep == null ? null : row -> guarded(keep, row));
  }

  private boolean guarded(Predicate<Row> keep, Row row) {
    keepFailed = true;
    boolean passes = keep.test(row);
    keepFailed = false;
    return passes;
  }
}
