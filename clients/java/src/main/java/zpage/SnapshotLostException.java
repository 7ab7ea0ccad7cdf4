package zpage;

/** The server no longer holds a snapshot, so the walk must start again. */
public final class SnapshotLostException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message names the cause. */
  public SnapshotLostException(String message) {
    super(message);
  }
}
