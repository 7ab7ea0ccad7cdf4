package zpage;

/**
 * The pages of {@link Pager#follow} or {@link Pager#watch}. It gets past outages. One thread
 * iterates. Closing it from any thread ends the loop, and so does an interrupt, within a second
 * unless the driver is reconnecting.
 */
public final class Follower<V> extends Endless<Page<V>> {
  Follower(Pacer<?, Page<V>> pacer) {
    super(pacer);
  }
}
