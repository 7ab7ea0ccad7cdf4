package zpage.planner;

import java.time.Duration;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import zpage.Way;

/**
 * A walk without an end, as turns for a pager to take. A wait only says when to read the next page.
 */
public final class Following {
  public static final int WAIT_SECONDS = 1;
  private static final long FIRST_BACKOFF_MILLIS = 50;
  private static final long LONGEST_BACKOFF_MILLIS = 2000;

  /** A pager hands out the page, pauses, and then waits with the request. Either may be null. */
  public record Turn(RawPage page, Duration pause, Request waiting) {}

  private final Planner planner;
  private final Duration poll;
  private final Consumer<RuntimeException> onRetry;
  private Call call;
  private long backoff = FIRST_BACKOFF_MILLIS;
  private long nextLook = System.nanoTime();
  private boolean isOutage;

  /** It refuses a call that could never see a new entry. */
  public Following(Planner planner, Call call, Duration poll, Consumer<RuntimeException> onRetry) {
    if (call.isFromNow() && call.has("REV") != call.has("BEFORE")) {
      throw new IllegalArgumentException(
          "this follower faces the past: use before(\"$\") with rev, and cursor(\"$\") without");
    } else if (poll.isNegative()) {
      throw new IllegalArgumentException("poll cannot be negative");
    }
    this.planner = planner;
    this.call = call;
    this.poll = poll;
    this.onRetry = onRetry;
  }

  /** The plan for the next turn. */
  public Plan<Turn> next() {
    isOutage = false;
    return Plan.attempt(() -> watched(planner.page(call)))
        .map(outcome -> outcome.error() == null ? after(outcome.value()) : retry(outcome.error()));
  }

  /** Only the driver's errors can pass. Those of the planner and of the application would recur. */
  private <T> Plan<T> watched(Plan<T> plan) {
    return plan.round() == null
        ? plan
        : new Plan<>(
            null,
            plan.round(),
            replies -> {
              isOutage |=
                  replies.stream()
                      .anyMatch(
                          reply -> reply instanceof Throwable error && !Errors.willRecur(error));
              return watched(plan.next().apply(replies));
            });
  }

  private Turn retry(RuntimeException error) {
    // To fix `$` at a later time would lose what came meanwhile.
    if (!isOutage || call.isFromNow()) {
      throw error;
    }
    onRetry.accept(error);
    long pause = ThreadLocalRandom.current().nextLong(backoff / 2, backoff);
    backoff = Math.min(2 * backoff, LONGEST_BACKOFF_MILLIS);
    return new Turn(null, Duration.ofMillis(pause), null);
  }

  private Turn after(RawPage page) {
    backoff = FIRST_BACKOFF_MILLIS;
    long now = System.nanoTime();
    Call following = call.next(page.cursor());
    if (following != null) {
      call = following;
      nextLook = now;
      return new Turn(page.rows().isEmpty() ? null : page, Duration.ZERO, null);
    }
    long pause = Math.max(0, nextLook - now);
    nextLook = now + pause + poll.toNanos();
    return new Turn(
        null,
        Duration.ofNanos(pause),
        page.way() == Way.MODULE ? planner.waitingRequest(call, WAIT_SECONDS) : null);
  }
}
