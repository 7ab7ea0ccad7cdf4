package zpage;

import java.util.List;

/**
 * Rows to apply to a copy of a range, in order.
 *
 * @param items an item's score is null if its member is no longer in the range
 * @param cursor goes on after these rows
 * @param reset a listing starts here, so the copy must be emptied first
 * @param caughtUp after these rows the copy equals the range
 */
public record ChangesPage<V>(List<Item<V>> items, String cursor, boolean reset, boolean caughtUp) {}
