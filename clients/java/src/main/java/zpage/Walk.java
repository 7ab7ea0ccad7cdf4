package zpage;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import zpage.planner.Bytes;
import zpage.planner.Call;
import zpage.planner.Changes;
import zpage.planner.Plan;
import zpage.planner.RawPage;
import zpage.planner.Row;

/** An application's call, which moves on with each page that it gives. */
final class Walk<V> {
  final Options<?, V> options;

  /** It is null once the walk has ended. */
  Call call;

  private final Serializer<V> members;
  private final Function<Call, Plan<RawPage>> reader;
  private final Map<String, Object> givenKeys = new HashMap<>();

  <K> Walk(
      Codec<K, V> codec,
      Collection<? extends K> keys,
      Consumer<Options<K, V>> fill,
      Function<Call, Plan<RawPage>> reader) {
    if (keys.isEmpty()) {
      throw new InvalidCallException("zpage needs at least one key", null);
    }
    Options<K, V> filled = new Options<>(codec);
    fill.accept(filled);
    this.reader = reader;
    options = filled;
    members = codec.values;
    List<String> names = new ArrayList<>();
    for (K key : keys) {
      names.add(codec.key(key));
      givenKeys.put(names.get(names.size() - 1), key);
    }
    // ZPAGE has neither of these, as one key holds no member twice.
    if (names.size() == 1) {
      options.words.remove("DISTINCT");
      options.words.remove("DISJOINT");
    }
    Predicate<Row> keep = options.keep == null ? null : row -> options.keep.test(item(row));
    // Only the node that has opened a snapshot holds it.
    boolean onPrimary = options.words.containsKey("SNAPSHOT");
    call =
        new Call(
            names,
            options.words,
            options.filters,
            options.patterns,
            new Call.Local(keep, options.scope, codec.naming, onPrimary));
  }

  Walk<V> withoutBacklog() {
    if (options.following().backlog() != null) {
      throw new InvalidCallException("backlog is only for Pager.follow", null);
    }
    return this;
  }

  Plan<Page<V>> next() {
    withoutBacklog();
    return reader
        .apply(call)
        .map(
            raw -> {
              Page<V> page = page(raw);
              call = call.next(raw.cursor());
              return page;
            });
  }

  Page<V> page(RawPage raw) {
    List<Item<V>> items = raw.rows().stream().map(this::item).toList();
    return new Page<>(items, raw.cursor(), raw.info(), raw.way(), raw.gap());
  }

  ChangesPage<V> changes(Changes.Rows raw) {
    List<Item<V>> items = raw.changes().stream().map(this::item).toList();
    return new ChangesPage<>(items, raw.cursor(), raw.reset(), raw.caughtUp());
  }

  List<Item<V>> inWalkOrder(Page<V> page) {
    return options.words.containsKey("BEFORE") ? Row.reversed(page.items()) : page.items();
  }

  /** Each page is read when it is needed, and the empty ones are left out. */
  Stream<Page<V>> pages(Transport transport) {
    Spliterator<Page<V>> pages =
        new Spliterators.AbstractSpliterator<>(Long.MAX_VALUE, Spliterator.ORDERED) {
          @Override
          public boolean tryAdvance(Consumer<? super Page<V>> action) {
            if (call == null) {
              return false;
            }
            action.accept(transport.run(next()));
            return true;
          }
        };
    return StreamSupport.stream(pages, false).filter(page -> !page.items().isEmpty());
  }

  Stream<Item<V>> items(Transport transport) {
    return pages(transport).flatMap(page -> inWalkOrder(page).stream());
  }

  private List<Object> values(List<String> stored) {
    Object[] values = new Object[stored.size()];
    for (int at = 0; at < values.length; at++) {
      String bytes = stored.get(at);
      values[at] = bytes == null ? null : options.decoders.get(at).apply(Bytes.array(bytes));
    }
    return Collections.unmodifiableList(Arrays.asList(values));
  }

  private Item<V> item(Changes.Change row) {
    V member = members.decode(row.member());
    return new Item<>(member, row.score(), null, null, values(row.values()), List.of());
  }

  private Item<V> item(Row row) {
    return new Item<>(
        members.decode(row.entry.member()),
        options.words.containsKey("WITHSCORES") ? row.entry.score() : null,
        row.rank,
        row.cursor,
        values(row.values),
        options.words.containsKey("WITHKEYS")
            ? row.keys.stream().map(givenKeys::get).toList()
            : List.of());
  }
}
