package zpage;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import zpage.planner.Nodes;
import zpage.planner.Reader;
import zpage.planner.Request;

/** Sends rounds over a driver's client. */
interface Transport extends Nodes, Sender {
  /** A request that has had no reply by then is taken for a dead connection. */
  Duration PATIENCE = Duration.ofSeconds(Reader.WAIT_SECONDS + 5);

  /** These run what blocks. */
  Executor THREADS =
      Executors.newCachedThreadPool(
          work -> {
            Thread thread = new Thread(work, "zpage");
            thread.setDaemon(true);
            return thread;
          });

  /** A connection that the application does not use. */
  interface DedicatedConnection {
    /** The reply or the error. A driver without futures blocks. */
    CompletableFuture<Object> send(Request request);

    /** Any thread may call this, and it breaks off {@link #send}. */
    void close();
  }

  /** A connection to one node, which stays there. */
  interface NodeConnection extends Sender {
    /** From here on it only hears. It is told of some keys, or by null of all. */
    void subscribe(String channel, Consumer<List<String>> hear);

    void close();
  }

  /** Null if the client cannot open another connection. */
  default DedicatedConnection open(String key) {
    return null;
  }

  /** Connects to the primary of a key. Null if the client cannot open another connection. */
  default NodeConnection openToNode(String key, Runnable onLoss) {
    return null;
  }

  /** Reads a cluster's slots again, since this key's has moved. */
  default void refreshSlots(String key) {}

  /** Waits for the replies of a round, none of which completes with an exception. */
  static CompletableFuture<List<Object>> all(List<CompletableFuture<Object>> replies) {
    return CompletableFuture.allOf(replies.toArray(CompletableFuture<?>[]::new))
        .thenApply(done -> replies.stream().map(CompletableFuture::join).toList());
  }
}
