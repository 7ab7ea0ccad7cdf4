package zpage;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import zpage.planner.Following;
import zpage.planner.Nodes;
import zpage.planner.Plan;
import zpage.planner.Request;

/**
 * Sends rounds over a driver's client. No method that sends throws: an error takes its reply's
 * place.
 */
interface Transport extends Nodes {
  /** A wait that has had no reply by then is taken for a dead connection. */
  Duration PATIENCE = Duration.ofSeconds(Following.WAIT_SECONDS + 5);

  /** A connection that the application does not use. */
  interface DedicatedConnection {
    /** The reply or the error. A driver without futures blocks. */
    CompletableFuture<Object> send(Request request);

    /** Any thread may call this, and it breaks off {@link #send}. */
    void close();
  }

  List<Object> send(List<Request> round);

  default CompletableFuture<List<Object>> sendAsync(List<Request> round) {
    throw new UnsupportedOperationException(
        "Jedis has no futures: use a blocking pager, or Lettuce");
  }

  /** Null if the client cannot open another connection. */
  default DedicatedConnection open(String key) {
    return null;
  }

  default <T> T run(Plan<T> plan) {
    while (plan.round() != null) {
      plan = plan.next().apply(send(plan.round()));
    }
    return plan.result();
  }

  /** A failure to make the plan is also the future's. */
  default <T> CompletableFuture<T> runAsync(Supplier<Plan<T>> start) {
    return CompletableFuture.completedFuture(start)
        .thenApply(Supplier::get)
        .thenCompose(
            plan ->
                plan.round() == null
                    ? CompletableFuture.completedFuture(plan.result())
                    : sendAsync(plan.round())
                        .thenCompose(replies -> runAsync(() -> plan.next().apply(replies))));
  }

  /** Waits for the replies of a round, none of which completes with an exception. */
  static CompletableFuture<List<Object>> all(List<CompletableFuture<Object>> replies) {
    return CompletableFuture.allOf(replies.toArray(CompletableFuture<?>[]::new))
        .thenApply(done -> replies.stream().map(CompletableFuture::join).toList());
  }
}
