package zpage;

import java.util.List;

/**
 * An entry of a page. What was not asked for is null or empty.
 *
 * @param values one for each {@link Options#get}, or null in its place
 * @param keys the paged keys that hold the entry, as the call gave them
 */
public record Item<V>(
    V member, Double score, Long rank, String cursor, List<Object> values, List<Object> keys) {
  /** The value of the {@link Options#get} at this index, or null if there is none. */
  public <T> T value(int index, Class<T> type) {
    return type.cast(values.get(index));
  }
}
