package zpage;

import java.time.Duration;
import java.util.Iterator;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import zpage.planner.Following;

/**
 * The pages of a walk that has no end, as entries arrive. Late entries come too, each once. It gets
 * past outages. One thread iterates. Closing it from any thread ends the loop, and so does an
 * interrupt, within a second unless the driver is reconnecting.
 */
public final class Follower<V> implements Iterable<Page<V>>, AutoCloseable {
  final Walk<V> walk;
  final Following following;
  final EntryWaiter waiter;
  private final Transport transport;
  private final CountDownLatch closed = new CountDownLatch(1);

  Follower(Pager<?, V> pager, Walk<V> walk) {
    this.walk = walk;
    transport = pager.transport;
    following = new Following(pager.planner, walk.call, walk.options.following());
    waiter = new EntryWaiter(transport);
  }

  @Override
  public Iterator<Page<V>> iterator() {
    return Stream.generate(this::next).takeWhile(Objects::nonNull).iterator();
  }

  @Override
  public void close() {
    closed.countDown();
    waiter.close();
  }

  /** Null once it has ended. */
  private Page<V> next() {
    while (isOpenAfter(Duration.ZERO)) {
      Following.Turn turn = transport.run(following.next());
      if (turn.page() != null) {
        return walk.page(turn.page());
      } else if (isOpenAfter(turn.pause())) {
        waiter.await(turn.waiting()).join();
      }
    }
    close();
    return null;
  }

  private boolean isOpenAfter(Duration pause) {
    try {
      return !closed.await(pause.toNanos(), TimeUnit.NANOSECONDS);
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
