package zpage;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import zpage.planner.Plan;

/** The calls of {@link Pager#batch}. */
public final class Batch<K, V> {
  private final Pager<K, V> pager;
  private final List<Supplier<Plan<Page<V>>>> calls = new ArrayList<>();

  Batch(Pager<K, V> pager) {
    this.pager = pager;
  }

  /** Adds a page of a key. */
  public Batch<K, V> page(K key, Consumer<Options<K, V>> options) {
    return page(List.of(key), options);
  }

  /** Adds a page of several keys as one. */
  public Batch<K, V> page(Collection<? extends K> keys, Consumer<Options<K, V>> options) {
    calls.add(() -> pager.walk(keys, options).next());
    return this;
  }

  Plan<List<Result<V>>> plan(Consumer<Batch<K, V>> fill) {
    fill.accept(this);
    return Plan.each(calls, Supplier::get)
        .map(
            outcomes ->
                outcomes.stream()
                    .map(outcome -> new Result<>(outcome.value(), outcome.error()))
                    .toList());
  }
}
