package zpage;

/** The pages of {@link Pager#changes}. It lasts and ends as a {@link Follower} does. */
public final class ChangeFeed<V> extends Endless<ChangesPage<V>> {
  ChangeFeed(Pacer<?, ChangesPage<V>> pacer) {
    super(pacer);
  }
}
