package zpage;

import java.time.Duration;

/** What {@link Pager#snapshot} freezes, and how. */
public final class SnapshotOptions {
  String low = "-inf";
  String high = "inf";
  Duration ttl = Duration.ofMinutes(5);
  boolean mustCopy;

  SnapshotOptions() {}

  /** The lowest score, inclusive. */
  public SnapshotOptions min(double score) {
    low = String.valueOf(score);
    return this;
  }

  /** The lowest score, exclusive. */
  public SnapshotOptions above(double score) {
    low = "(" + score;
    return this;
  }

  /** The highest score, inclusive. */
  public SnapshotOptions max(double score) {
    high = String.valueOf(score);
    return this;
  }

  /** The highest score, exclusive. */
  public SnapshotOptions below(double score) {
    high = "(" + score;
    return this;
  }

  /** Makes a copy even where the server has history. */
  public SnapshotOptions copy() {
    mustCopy = true;
    return this;
  }

  /** How long a copy outlives its latest page if this process dies. Five minutes by default. */
  public SnapshotOptions ttl(Duration ttl) {
    this.ttl = ttl;
    return this;
  }
}
