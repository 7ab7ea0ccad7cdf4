package zpage;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import zpage.planner.Slots;

/**
 * Tells a pager's readers when their keys are written, by the servers' client tracking. A notice is
 * only a hint to read, so one that is lost costs time and never an entry. It has connections only
 * while it has readers.
 */
final class Notices {
  /** The outcome of asking for a notice. Of several, the last of these counts. */
  enum Hearing {
    TOLD,
    /** No notice will come from this node, so the reader may wait on a connection of its own. */
    DENIED,
    /** This may pass, so the reader polls meanwhile. */
    FAILED
  }

  final Transport transport;
  volatile boolean hasHeard;
  private final Map<String, Set<Subscription>> subscriptions = new HashMap<>();
  private final Map<String, Listener> listeners = new HashMap<>();

  Notices(Transport transport) {
    this.transport = transport;
  }

  /** Null stands for all keys. */
  void ring(List<String> keys) {
    Set<Subscription> told = new HashSet<>();
    synchronized (this) {
      for (String key : keys == null ? subscriptions.keySet() : keys) {
        told.addAll(subscriptions.getOrDefault(key, Set.of()));
      }
    }
    told.forEach(subscription -> subscription.bell.complete(true));
  }

  /** The keys of one reader. It counts from the first time that it asks. */
  final class Subscription {
    private final List<String> keys;
    private volatile CompletableFuture<Boolean> bell = new CompletableFuture<>();
    private Collection<Listener> asked = List.of();
    private boolean isClosed;

    Subscription(List<String> keys) {
      this.keys = keys;
    }

    /** Asks for the next notice of each key. It may block while the driver finds their nodes. */
    CompletableFuture<Hearing> ask() {
      bell = new CompletableFuture<>();
      CompletableFuture<Hearing> all = completedFuture(Hearing.TOLD);
      Set<Listener> those = new HashSet<>();
      for (List<String> ofSlot : bySlot()) {
        Listener listener = join(transport.nodeOf(ofSlot.get(0)), ofSlot);
        if (listener == null) {
          return completedFuture(Hearing.FAILED);
        }
        those.add(listener);
        all = all.thenCombine(listener.ask(ofSlot), (a, b) -> a.compareTo(b) > 0 ? a : b);
      }
      asked = those;
      return all;
    }

    /** Says whether a notice has come since it asked, or comes within this time. */
    CompletableFuture<Boolean> listen(long nanos) {
      return bell.completeOnTimeout(false, nanos, TimeUnit.NANOSECONDS);
    }

    /** A write has come with no notice. Behind some proxies none comes, or a line is dead. */
    void doubt(long since) {
      for (Listener listener : asked) {
        if (listener.heardAt - since < 0) {
          listener.fail(!hasHeard);
        }
      }
    }

    /** Any thread may call this. */
    void close() {
      synchronized (Notices.this) {
        isClosed = true;
        for (String key : keys) {
          subscriptions.computeIfPresent(
              key, (same, all) -> all.remove(this) && all.isEmpty() ? null : all);
        }
        if (subscriptions.isEmpty()) {
          listeners.values().forEach(listener -> listener.fail(false));
          listeners.clear();
        }
      }
      bell.complete(false);
    }

    private Collection<List<String>> bySlot() {
      return transport.isCluster()
          ? keys.stream().collect(Collectors.groupingBy(Slots::of)).values()
          : List.of(keys);
    }

    /** The node's listener, or null if the subscription is closed. */
    private Listener join(String node, List<String> ofSlot) {
      synchronized (Notices.this) {
        if (isClosed) {
          return null;
        }
        ofSlot.forEach(key -> subscriptions.computeIfAbsent(key, k -> new HashSet<>()).add(this));
        return listeners.compute(
            node,
            (same, last) ->
                last == null || last.hasRested()
                    ? Listener.start(Notices.this, ofSlot.get(0), last)
                    : last);
      }
    }
  }
}
