package zpage.planner;

import java.util.regex.Pattern;

/** Reads the errors of any driver. */
public final class Errors {
  private static final Pattern REPLY = Pattern.compile("[A-Z]{3,} ");
  private static final Pattern PASSING_FAULT =
      Pattern.compile(
          "(LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|MOVED|ASK|REDIRECT|READONLY|UNBLOCKED) ");
  private static final Pattern CLOSED = Pattern.compile("Connection is closed|Redisson is shut");

  private Errors() {}

  /** The server's own words, under whatever the driver has wrapped them in. */
  static String said(Throwable error) {
    return String.valueOf(root(error).getMessage());
  }

  /**
   * Whether a driver's error may go away by itself. A closed pool or factory has an illegal state.
   */
  public static boolean isTransient(Throwable error) {
    String message = said(error);
    return REPLY.matcher(message).lookingAt()
        ? PASSING_FAULT.matcher(message).lookingAt()
        : !(root(error) instanceof IllegalStateException || CLOSED.matcher(message).lookingAt());
  }

  static boolean isReply(Object reply, String code) {
    return reply instanceof Throwable error && said(error).startsWith(code);
  }

  private static Throwable root(Throwable error) {
    return error.getCause() == null ? error : root(error.getCause());
  }
}
