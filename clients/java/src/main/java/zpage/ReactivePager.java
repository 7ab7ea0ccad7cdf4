package zpage;

import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import zpage.planner.Following;
import zpage.planner.Plan;

/**
 * A {@link Pager} for Reactor. Each subscription is a call of its own, and pages are read on
 * demand.
 */
public final class ReactivePager<K, V> {
  private final Pager<K, V> pager;

  private ReactivePager(Pager<K, V> pager) {
    this.pager = pager;
  }

  /** For a pager on Lettuce or Redisson. */
  public static <K, V> ReactivePager<K, V> of(Pager<K, V> pager) {
    return new ReactivePager<>(pager);
  }

  /** One page of a key. */
  public Mono<Page<V>> page(K key, Consumer<Options<K, V>> options) {
    return page(List.of(key), options);
  }

  /** One page of several keys as one. */
  public Mono<Page<V>> page(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return Mono.fromFuture(() -> pager.async().page(keys, options));
  }

  /** The pages of a whole walk, less the empty ones. */
  public Flux<Page<V>> pages(K key, Consumer<Options<K, V>> options) {
    return pages(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Flux<Page<V>> pages(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return Flux.defer(() -> pagesOf(pager.walk(keys, options)));
  }

  /** The items of a whole walk, in the order in which it passes them. */
  public Flux<Item<V>> items(K key, Consumer<Options<K, V>> options) {
    return items(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Flux<Item<V>> items(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return Flux.defer(() -> itemsOf(pager.walk(keys, options)));
  }

  /** As {@link Pager#batch}. */
  public Mono<List<Result<V>>> batch(Consumer<Batch<K, V>> calls) {
    return Mono.fromFuture(() -> pager.async().batch(calls));
  }

  /** Follows a key as it grows, until the subscription is cancelled. */
  public Flux<Page<V>> follow(K key, Consumer<Options<K, V>> options) {
    return follow(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Flux<Page<V>> follow(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return Flux.using(
        () -> pager.follow(keys, options),
        follower -> run(follower.following::next).flatMap(turn -> take(turn, follower)).repeat(),
        Follower::close);
  }

  /** The items of a whole walk of a {@link Snapshot}, which is closed however the walk ends. */
  public Flux<Item<V>> snapshot(
      K key, Consumer<SnapshotOptions> range, Consumer<Options<K, V>> options) {
    return Flux.usingWhen(
        Mono.fromSupplier(() -> new Snapshot<>(pager, key, range)),
        snapshot -> run(snapshot::open).flatMapMany(size -> itemsOf(snapshot.walk(options))),
        snapshot -> run(() -> snapshot.frozen.close().map(reply -> true)));
  }

  private <T> Mono<T> run(Supplier<Plan<T>> plan) {
    return Mono.fromFuture(() -> pager.transport.runAsync(plan));
  }

  private Flux<Page<V>> pagesOf(Walk<V> walk) {
    return run(walk::next).repeat(() -> walk.call != null).filter(page -> !page.items().isEmpty());
  }

  private Flux<Item<V>> itemsOf(Walk<V> walk) {
    return pagesOf(walk).concatMapIterable(walk::inWalkOrder, 1);
  }

  private Mono<Page<V>> take(Following.Turn turn, Follower<V> follower) {
    if (turn.page() != null) {
      return Mono.just(follower.walk.page(turn.page()));
    } else if (turn.pause().isZero() && turn.waiting() == null) {
      return Mono.empty();
    }
    // Opening the connection blocks. The wait itself takes no thread.
    Mono<?> wait =
        Mono.fromFuture(() -> follower.waiter.await(turn.waiting()))
            .subscribeOn(Schedulers.boundedElastic());
    return Mono.delay(turn.pause()).then(wait).then(Mono.empty());
  }
}
