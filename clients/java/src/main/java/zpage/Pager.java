package zpage;

import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import zpage.planner.Changes;
import zpage.planner.Following;
import zpage.planner.Planner;
import zpage.planner.Sealer;
import zpage.planner.Watching;

/**
 * Pages sorted sets by cursor. {@link JedisPager}, {@link LettucePager}, {@link SpringPager} and
 * {@link RedissonPager} make one, which is as safe for threads as its client.
 */
public final class Pager<K, V> {
  final Transport transport;
  final Codec<K, V> codec;
  final Planner planner;
  final Places places;
  final Notices notices;

  Pager(Transport transport, Codec<K, V> codec) {
    this(transport, codec, new Planner.Settings(null, false, null));
  }

  private Pager(Transport transport, Codec<K, V> codec, Planner.Settings settings) {
    this.transport = transport;
    this.codec = codec;
    planner = new Planner(transport, settings);
    places = new Places(transport);
    notices = new Notices(transport);
  }

  /** A pager like this one that uses only this way, or with null any. */
  public Pager<K, V> pinned(Way way) {
    return with(way, planner.settings.acrossSlots(), planner.settings.sealer());
  }

  /** A pager like this one that takes keys in any slots of a cluster. */
  public Pager<K, V> acrossSlots() {
    return with(planner.settings.way(), true, planner.settings.sealer());
  }

  /** A pager like this one that hands out and takes only sealed cursors. */
  public Pager<K, V> sealed(Secrets secrets) {
    return with(planner.settings.way(), planner.settings.acrossSlots(), secrets.sealer);
  }

  /** The same pager with futures. Jedis has none. */
  public AsyncPager<K, V> async() {
    return new AsyncPager<>(this);
  }

  /** The way that is pinned, or else the one that served the latest page, or null. */
  public Way way() {
    return planner.latestWay();
  }

  /** One page of a key. */
  public Page<V> page(K key, Consumer<Options<K, V>> options) {
    return page(List.of(key), options);
  }

  /** One page of several keys as one. */
  public Page<V> page(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return transport.run(walk(keys, options).next());
  }

  /** The pages of a whole walk, less the empty ones. Each is read when it is needed. */
  public Stream<Page<V>> pages(K key, Consumer<Options<K, V>> options) {
    return pages(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Stream<Page<V>> pages(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return walk(keys, options).pages(transport);
  }

  /** The items of a whole walk, in the order in which it passes them. */
  public Stream<Item<V>> items(K key, Consumer<Options<K, V>> options) {
    return items(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Stream<Item<V>> items(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return walk(keys, options).items(transport);
  }

  /** Runs several calls in shared round trips, and gives each its page or its error. */
  public List<Result<V>> batch(Consumer<Batch<K, V>> calls) {
    return transport.run(new Batch<>(this).plan(calls));
  }

  /**
   * Follows a key as it grows. The cursor "$" starts from now, and a backlog with the newest
   * entries.
   */
  public Follower<V> follow(K key, Consumer<Options<K, V>> options) {
    return follow(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Follower<V> follow(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    Walk<V> walk = walk(keys, options.andThen(Options::follow));
    Following reader = new Following(planner, walk.call, walk.options.following());
    return new Follower<>(new Pacer<>(this, walk, reader, walk::page));
  }

  /** One page of a key as it is now, and again whenever it differs. */
  public Follower<V> watch(K key, Consumer<Options<K, V>> options) {
    return watch(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Follower<V> watch(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    Walk<V> walk = walk(keys, options).withoutBacklog();
    return new Follower<>(new Pacer<>(this, walk, new Watching(planner, walk.call), walk::page));
  }

  /**
   * A listing of a range and then each change to it, removals too. It needs a server with history,
   * and lists again where that has lost the changes.
   */
  public ChangeFeed<V> changes(K key, Consumer<Options<K, V>> options) {
    Walk<V> walk = walk(List.of(key), options).withoutBacklog();
    Changes reader = new Changes(planner, walk.call);
    return new ChangeFeed<>(new Pacer<>(this, walk, reader, walk::changes));
  }

  /**
   * Freezes a key until the snapshot is closed. It writes nothing where the server has history, and
   * elsewhere makes a copy.
   */
  public Snapshot<K, V> snapshot(K key) {
    return snapshot(key, options -> {});
  }

  /** The same for a range of it, or with other settings. */
  public Snapshot<K, V> snapshot(K key, Consumer<SnapshotOptions> options) {
    Snapshot<K, V> snapshot = new Snapshot<>(this, key, options);
    try {
      transport.run(snapshot.open());
      return snapshot;
    } catch (RuntimeException error) {
      snapshot.close();
      throw error;
    }
  }

  Walk<V> walk(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return new Walk<>(codec, keys, options, planner::page);
  }

  private Pager<K, V> with(Way way, boolean acrossSlots, Sealer sealer) {
    return new Pager<>(transport, codec, new Planner.Settings(way, acrossSlots, sealer));
  }
}
