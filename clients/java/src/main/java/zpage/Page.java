package zpage;

import java.util.List;

/**
 * The reply to one call.
 *
 * @param items in display order
 * @param cursor goes on with the walk. Only null ends it, since a filtered page can be empty
 * @param info null without {@link Options#withInfo}
 * @param way what served this page
 * @param gap a follower may have missed a late entry before this page, or the page may repeat
 *     entries
 */
public record Page<V>(List<Item<V>> items, String cursor, Info info, Way way, boolean gap) {
  /** Whether the walk has ended. Its cursor, null, would start the walk again. */
  public boolean done() {
    return cursor == null;
  }
}
