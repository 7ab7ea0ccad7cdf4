package zpage;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import zpage.planner.Request;

/** Sends the rounds of a pager's readers, of which only a few are on their way to a node. */
final class Places implements Sender {
  /** A thread takes a connection of a pool, and that has eight by default. */
  private static final int FOR_THREADS = 4;

  private static final int FOR_FUTURES = 64;

  private final Transport transport;
  private final Map<String, Semaphore> ofThreads = new ConcurrentHashMap<>();
  private final Map<String, Line> ofFutures = new ConcurrentHashMap<>();

  Places(Transport transport) {
    this.transport = transport;
  }

  @Override
  public List<Object> send(List<Request> round) {
    Semaphore places =
        ofThreads.computeIfAbsent(nodeOf(round), node -> new Semaphore(FOR_THREADS, true));
    places.acquireUninterruptibly();
    try {
      return transport.send(round);
    } finally {
      places.release();
    }
  }

  @Override
  public CompletableFuture<List<Object>> sendAsync(List<Request> round) {
    Line line = ofFutures.computeIfAbsent(nodeOf(round), node -> new Line());
    CompletableFuture<List<Object>> replies =
        line.enter().thenCompose(entered -> transport.sendAsync(round));
    replies.whenComplete((all, error) -> line.leave());
    return replies;
  }

  private String nodeOf(List<Request> round) {
    return round.isEmpty() ? "" : transport.nodeOf(round.get(0).key());
  }

  private static final class Line {
    private final Deque<CompletableFuture<Void>> waiting = new ArrayDeque<>();
    private int rounds;

    synchronized CompletableFuture<Void> enter() {
      if (++rounds <= FOR_FUTURES) {
        return CompletableFuture.completedFuture(null);
      }
      waiting.add(new CompletableFuture<>());
      return waiting.getLast();
    }

    /** Another thread goes on, since rounds that fail at once would else fill this one's stack. */
    synchronized void leave() {
      if (--rounds >= FOR_FUTURES) {
        waiting.remove().completeAsync(() -> null);
      }
    }
  }
}
