package zpage;

/** A cursor cannot be used. If it came with a web request, that is a 400. */
public final class InvalidCursorException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public InvalidCursorException(String message, Throwable cause) {
    super(message, cause);
  }
}
