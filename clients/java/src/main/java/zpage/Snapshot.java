package zpage;

import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import zpage.planner.Copy;

/**
 * A key as it was at one moment. If the copy is lost, a page throws {@link SnapshotLostException}.
 */
public final class Snapshot<K, V> implements AutoCloseable {
  final Copy copy;
  private final Pager<K, V> pager;
  private final K source;

  Snapshot(Pager<K, V> pager, K source, Consumer<SnapshotOptions> fill) {
    SnapshotOptions options = new SnapshotOptions();
    fill.accept(options);
    this.pager = pager;
    this.source = source;
    copy = new Copy(pager.planner, pager.codec.key(source), options.low, options.high, options.ttl);
  }

  /** The number of its entries. */
  public long size() {
    return copy.size();
  }

  /** As {@link Pager#page}. */
  public Page<V> page(Consumer<Options<K, V>> options) {
    return pager.transport.run(walk(options).next());
  }

  /** As {@link Pager#pages}. */
  public Stream<Page<V>> pages(Consumer<Options<K, V>> options) {
    return walk(options).pages(pager.transport);
  }

  /** As {@link Pager#items}. */
  public Stream<Item<V>> items(Consumer<Options<K, V>> options) {
    return walk(options).items(pager.transport);
  }

  /** Removes the copy. */
  @Override
  public void close() {
    pager.transport.run(copy.remove());
  }

  Walk<V> walk(Consumer<Options<K, V>> options) {
    return new Walk<>(pager.codec, List.of(source), key -> copy.key, options, copy::page);
  }
}
