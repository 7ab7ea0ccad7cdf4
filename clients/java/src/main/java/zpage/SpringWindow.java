package zpage;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.springframework.data.domain.KeysetScrollPosition;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Window;

/** Makes a Spring Data {@code Window} from a page. It needs Spring Data 3.1. */
public final class SpringWindow {
  /** A position is a keyset with this one key, whose value is a cursor. */
  public static final String CURSOR = "cursor";

  private SpringWindow() {}

  /** The window of a key at a position, which for the first is {@code ScrollPosition.keyset()}. */
  public static <K, V> Window<Item<V>> of(
      Pager<K, V> pager, K key, ScrollPosition position, Consumer<Options<K, V>> options) {
    return of(pager, List.of(key), position, options);
  }

  /**
   * The same for several keys as one. An empty window has no position to go on from, so under a
   * filter this reads on until it has an item or the walk ends.
   */
  public static <K, V> Window<Item<V>> of(
      Pager<K, V> pager,
      Collection<? extends K> keys,
      ScrollPosition position,
      Consumer<Options<K, V>> options) {
    boolean isBackward =
        position instanceof KeysetScrollPosition keyset && keyset.scrollsBackward();
    String cursor = cursorOf(position);
    Consumer<Options<K, V>> start =
        given ->
            given
                .withCursors()
                .cursor(isBackward ? null : cursor)
                .before(isBackward ? cursor : null);
    Page<V> page =
        pager
            .pages(keys, options.andThen(start))
            .findFirst()
            .orElse(new Page<>(List.of(), null, null, null, false));
    ScrollPosition.Direction direction =
        isBackward ? ScrollPosition.Direction.BACKWARD : ScrollPosition.Direction.FORWARD;
    return Window.from(
        page.items(),
        at -> ScrollPosition.of(Map.of(CURSOR, page.items().get(at).cursor()), direction),
        !page.done());
  }

  private static String cursorOf(ScrollPosition position) {
    if (position.isInitial()) {
      return "0";
    } else if (position instanceof KeysetScrollPosition keyset
        && keyset.getKeys().get(CURSOR) instanceof String cursor) {
      return cursor;
    }
    throw new InvalidCursorException(
        "ERR invalid cursor, a position must be a keyset with the key " + CURSOR, null);
  }
}
