package zpage;

/** A cursor cannot be used. If it came with a web request, that is a 400. */
public final class InvalidCursorException extends InvalidCallException {
  private static final long serialVersionUID = 1;

  /** The cause is the server's error, or null if the pager refused the cursor itself. */
  public InvalidCursorException(String message, Throwable cause) {
    super(message, cause);
  }
}
