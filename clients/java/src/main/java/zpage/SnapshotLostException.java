package zpage;

/** A snapshot's copy has expired or was lost, so the walk cannot be finished. */
public final class SnapshotLostException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message names the possible causes, since the server cannot tell them apart. */
  public SnapshotLostException() {
    super("the snapshot's copy is gone: it expired, was evicted, or was lost in a failover");
  }
}
