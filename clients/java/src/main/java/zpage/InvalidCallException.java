package zpage;

/** A call has a mistake, such as a bad count. If that came with a web request, it is a 400. */
public class InvalidCallException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** The cause is the server's error, or null if the pager refused the call itself. */
  public InvalidCallException(String message, Throwable cause) {
    super(message, cause);
  }
}
