package zpage;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Supplier;
import zpage.Notices.Hearing;
import zpage.planner.Call;
import zpage.planner.Plan;
import zpage.planner.Reader;
import zpage.planner.Reader.Hint;

/**
 * Says when a reader without an end reads: at a notice, after a wait in the server, or at each
 * poll. Its times are in nanoseconds.
 */
final class Pacer<R, P> {
  private static final long FIRST_BACKOFF = MILLISECONDS.toNanos(50);
  private static final long LONGEST_BACKOFF = MILLISECONDS.toNanos(2000);

  /** A reader that hears nothing reads after this many polls, since a notice can be lost. */
  private static final int IDLE_POLLS = 100;

  private static final long SHORTEST_IDLE = MILLISECONDS.toNanos(1000);
  private static final long LONGEST_IDLE = MILLISECONDS.toNanos(10_000);
  private static final long SHORTEST_GAP = MILLISECONDS.toNanos(1);

  /** Without the module a read costs far more, so a busy key is read at most this often. */
  private static final long BUSY_GAP = MILLISECONDS.toNanos(20);

  private final Reader<R> reader;
  private final Function<R, P> present;
  private final Call call;
  private final Options<?, ?> options;
  private final long poll;
  private final Sender sender;
  private final Notices.Subscription subscription;
  private final EntryWaiter waiter;

  /** These come before the next read. */
  private final Deque<Supplier<CompletableFuture<?>>> pauses = new ArrayDeque<>();

  /** It is null while the reader has not asked for a notice. */
  private Hearing hearing;

  /** It is null unless the reader has heard nothing for all the time that it listened. */
  private Long idleSince;

  private Hint hint = Hint.NONE;
  private boolean hasGiven;
  private boolean polls;
  private long backoff = FIRST_BACKOFF;
  private long turnedAt = System.nanoTime();
  private long gap;

  Pacer(Pager<?, ?> pager, Walk<?> walk, Reader<R> reader, Function<R, P> present) {
    this.reader = reader;
    this.present = present;
    call = walk.call;
    options = walk.options;
    poll = options.following().poll().toNanos();
    if (poll < 0) {
      throw new InvalidCallException("poll cannot be negative", null);
    }
    sender = pager.places;
    subscription = pager.notices.new Subscription(reader.keys());
    waiter = new EntryWaiter(pager.transport);
  }

  boolean isPausing() {
    return !pauses.isEmpty();
  }

  /** Starts the next part of a pause, which may block. Its future never fails. */
  CompletableFuture<?> pause() {
    return pauses.remove().get();
  }

  /** Takes a step, and gives its page or null. */
  P read() {
    return sender.run(step());
  }

  CompletableFuture<P> readAsync() {
    return sender.runAsync(this::step);
  }

  /** Any thread may call this. */
  void close() {
    subscription.close();
    waiter.close();
  }

  private Plan<P> step() {
    return Plan.attempt(() -> reader.next(hint))
        .map(outcome -> outcome.error() == null ? take(outcome.value()) : retry(outcome.error()));
  }

  private P take(Reader.Step<R> step) {
    hint = hint == Hint.WRITTEN ? Hint.QUIET : hint;
    hasGiven |= step.page() != null;
    if (step.page() != null || step.isCaughtUp()) {
      backoff = FIRST_BACKOFF;
    }
    if (step.isCaughtUp()) {
      pauses.addAll(List.of(this::listenOrWait, this::keepGap, this::ask));
    }
    return step.page() == null ? null : present.apply(step.page());
  }

  private P retry(RuntimeException error) {
    reader.recover(error);
    options.onRetry.accept(error);
    long pause = ThreadLocalRandom.current().nextLong(backoff / 2, backoff);
    pauses.add(() -> sleep(pause));
    backoff = Math.min(2 * backoff, LONGEST_BACKOFF);
    // Another node may have the keys by now.
    hearing = null;
    idleSince = null;
    hint = Hint.NONE;
    return null;
  }

  private CompletableFuture<?> listenOrWait() {
    if (hasGiven && idleSince != null && !call.readsValues()) {
      subscription.doubt(idleSince);
    }
    hint = Hint.NONE;
    idleSince = null;
    polls = hearing == Hearing.FAILED;
    if (hearing == Hearing.DENIED) {
      return waiter.await(reader.waitingRequest()).thenAccept(hasWaited -> polls = !hasWaited);
    }
    return hearing == Hearing.TOLD ? listen() : completedFuture(null);
  }

  private CompletableFuture<?> listen() {
    waiter.disconnect();
    long now = System.nanoTime();
    long idle = Math.max(Math.min(poll, LONGEST_IDLE / IDLE_POLLS) * IDLE_POLLS, SHORTEST_IDLE);
    boolean owesTurn = reader.owesTurn();
    return subscription
        .listen(owesTurn ? poll : idle + ThreadLocalRandom.current().nextLong(idle / 2))
        .thenAccept(
            hasRung -> {
              hint = hasRung ? Hint.WRITTEN : Hint.QUIET;
              idleSince = hasRung || owesTurn ? null : now;
            });
  }

  private CompletableFuture<?> keepGap() {
    long elapsed = System.nanoTime() - turnedAt;
    if (polls || reader.isPaced()) {
      gap = poll;
    } else if (elapsed > 2 * gap + 5 * SHORTEST_GAP
        || hasGiven && reader.waitingRequest() != null) {
      gap = 0;
    } else {
      // A stream of writes slows it down, at most to its poll, and little if they give it pages.
      gap = Math.min(2 * gap + SHORTEST_GAP, hasGiven ? Math.min(poll, BUSY_GAP) : poll);
    }
    hasGiven = false;
    return gap > elapsed ? sleep(gap - elapsed) : completedFuture(null);
  }

  private CompletableFuture<?> ask() {
    // Nothing is written when an entry falls due.
    return (call.has("DUE") ? completedFuture(Hearing.DENIED) : subscription.ask())
        .thenAccept(
            outcome -> {
              hearing = outcome;
              turnedAt = System.nanoTime();
            });
  }

  private static CompletableFuture<?> sleep(long time) {
    return new CompletableFuture<>().completeOnTimeout(null, time, NANOSECONDS);
  }
}
