package zpage;

/** A snapshot's copy has expired or was lost, so the walk cannot be finished. */
public final class SnapshotLostException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public SnapshotLostException() {
    super("the snapshot's copy is gone: it expired, was evicted, or was lost in a failover");
  }
}
