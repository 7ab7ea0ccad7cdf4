package zpage;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * A {@link Pager} with futures. They complete on the driver's threads, where {@link Options#keep}
 * runs too.
 */
public final class AsyncPager<K, V> {
  private final Pager<K, V> pager;

  AsyncPager(Pager<K, V> pager) {
    this.pager = pager;
  }

  /** One page of a key. */
  public CompletableFuture<Page<V>> page(K key, Consumer<Options<K, V>> options) {
    return page(List.of(key), options);
  }

  /** One page of several keys as one. */
  public CompletableFuture<Page<V>> page(
      Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return pager.transport.runAsync(() -> pager.walk(keys, options).next());
  }

  /** As {@link Pager#batch}. */
  public CompletableFuture<List<Result<V>>> batch(Consumer<Batch<K, V>> calls) {
    return pager.transport.runAsync(() -> new Batch<>(pager).plan(calls));
  }
}
