package zpage;

import java.util.Collection;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Consumer;
import java.util.function.Supplier;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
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
    return endless(() -> pager.follow(keys, options));
  }

  /** One page of a key as it is now, and again whenever it differs. */
  public Flux<Page<V>> watch(K key, Consumer<Options<K, V>> options) {
    return watch(List.of(key), options);
  }

  /** The same for several keys as one. */
  public Flux<Page<V>> watch(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    return endless(() -> pager.watch(keys, options));
  }

  /** As {@link Pager#changes}. */
  public Flux<ChangesPage<V>> changes(K key, Consumer<Options<K, V>> options) {
    return endless(() -> pager.changes(key, options));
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

  private static <P> Flux<P> endless(Callable<Endless<P>> start) {
    return Flux.using(start, pages -> Mono.defer(() -> step(pages.pacer)).repeat(), Endless::close);
  }

  private static <P> Mono<P> step(Pacer<?, P> pacer) {
    if (!pacer.isPausing()) {
      return Mono.fromFuture(pacer::readAsync);
    }
    // Starting a pause can block. The pause itself takes no thread.
    Mono<?> pause = Mono.fromFuture(pacer::pause).subscribeOn(Schedulers.boundedElastic());
    return pause.then(Mono.empty());
  }
}
