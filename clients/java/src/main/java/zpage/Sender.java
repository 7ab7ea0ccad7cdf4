package zpage;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import zpage.planner.Plan;
import zpage.planner.Request;

/** Runs plans. No method that sends throws: an error takes its reply's place. */
interface Sender {
  List<Object> send(List<Request> round);

  default CompletableFuture<List<Object>> sendAsync(List<Request> round) {
    throw new UnsupportedOperationException(
        "Jedis has no futures: use a blocking pager, or Lettuce");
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
}
