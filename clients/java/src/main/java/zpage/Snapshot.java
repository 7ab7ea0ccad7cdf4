package zpage;

import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import zpage.planner.Frozen;
import zpage.planner.Plan;

/**
 * A key as it was at one moment. If the server loses it, a page throws {@link
 * SnapshotLostException}.
 */
public final class Snapshot<K, V> implements AutoCloseable {
  final Frozen frozen;
  private final Pager<K, V> pager;
  private final K source;
  private final SnapshotOptions options = new SnapshotOptions();

  Snapshot(Pager<K, V> pager, K source, Consumer<SnapshotOptions> fill) {
    fill.accept(options);
    this.pager = pager;
    this.source = source;
    frozen = new Frozen(pager.planner, pager.codec.key(source), options.ttl);
  }

  /** The number of entries in the snapshot. */
  public long size() {
    return frozen.size();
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

  /** Removes the copy, if there is one. */
  @Override
  public void close() {
    pager.transport.run(frozen.close());
  }

  Plan<Long> open() {
    return frozen.open(options.low, options.high, options.mustCopy);
  }

  Walk<V> walk(Consumer<Options<K, V>> options) {
    return new Walk<>(pager.codec, List.of(source), options, frozen::page);
  }
}
