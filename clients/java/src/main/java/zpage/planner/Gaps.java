package zpage.planner;

import java.util.Arrays;
import java.util.List;

/**
 * Positions that name no entry, for a cursor that must not show what a filter has hidden.
 *
 * <p>The empty member is the lowest of a tie, so a position that holds it lies between two scores.
 * Inside a tie there is only a prefix of a member to stand on.
 */
final class Gaps {
  private Gaps() {}

  /** Where a walk stands before it meets a tie. There is no such position above infinity. */
  static Entry beforeTie(double score, boolean descending) {
    if (!descending) {
      return new Entry(score, "");
    }
    return score == Double.POSITIVE_INFINITY ? null : new Entry(Math.nextUp(score), "");
  }

  /** Either position may be null. */
  static Entry furthest(boolean descending, Entry first, Entry second) {
    return first == null || second != null && first.precedes(second, descending) ? second : first;
  }

  /**
   * Where a walk goes on that has stopped on the last of {@code dropped}.
   *
   * @param dropped the entries of one tie that have failed
   * @param shown where the walk started
   * @param ahead the next entry, whether or not that passes
   */
  static Entry pastDropped(List<Entry> dropped, Entry shown, Entry ahead, boolean descending) {
    Entry last = dropped.get(dropped.size() - 1);
    Entry afterTie = beforeTie(last.score(), !descending);
    if (afterTie != null
        && (ahead == null
            || ahead.score() != last.score() && afterTie.precedes(ahead, descending))) {
      return afterTie;
    }
    Entry tieStart = beforeTie(last.score(), descending);
    if (tieStart != null && (shown == null || shown.precedes(tieStart, descending))) {
      return tieStart;
    }
    // The tie outlasts the budget, so going back to its start would never end.
    String middle = dropped.get((dropped.size() - 1) / 2).member();
    int shared = Arrays.mismatch(middle.toCharArray(), last.member().toCharArray());
    String high = descending ? middle : last.member();
    return new Entry(last.score(), shared < 0 ? high : high.substring(0, shared + 1));
  }
}
