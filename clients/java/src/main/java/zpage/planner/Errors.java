package zpage.planner;

import java.util.regex.Pattern;

/** Reads the errors of any driver. */
public final class Errors {
  private static final Pattern REPLY = Pattern.compile("[A-Z]{3,} ");
  private static final Pattern PASSING_FAULT =
      Pattern.compile(
          "(LOADING|BUSY|TRYAGAIN|CLUSTERDOWN|MASTERDOWN|MOVED|ASK|REDIRECT|READONLY|UNBLOCKED) ");
  private static final Pattern RECURRING =
      Pattern.compile(
          "(WRONGTYPE|NOPERM|NOAUTH|WRONGPASS|CROSSSLOT) |ERR (syntax error|wrong number"
              + "|unknown command|value is not|min or max|invalid cursor"
              + "|\\w+ (needs|should be|pattern may leave) "
              + "|.*zpage\\.max-(count|cursor-bytes|keys|page-bytes|scan))");
  private static final Pattern CLOSED = Pattern.compile("Connection is closed|Redisson is shut");

  private Errors() {}

  /** The server's own words, under whatever the driver has wrapped them in. */
  static String said(Throwable error) {
    return String.valueOf(root(error).getMessage());
  }

  /** Whether a request that has failed in this way is worth sending to another node. */
  public static boolean isTransient(Throwable error) {
    String message = said(error);
    return REPLY.matcher(message).lookingAt()
        ? PASSING_FAULT.matcher(message).lookingAt()
        : !isClosed(error);
  }

  static boolean willRecur(Throwable error) {
    return RECURRING.matcher(said(error)).lookingAt() || isClosed(error);
  }

  /** A closed pool or factory has an illegal state. */
  private static boolean isClosed(Throwable error) {
    return root(error) instanceof IllegalStateException || CLOSED.matcher(said(error)).lookingAt();
  }

  static boolean isReply(Object reply, String code) {
    return reply instanceof Throwable error && said(error).startsWith(code);
  }

  private static Throwable root(Throwable error) {
    return error.getCause() == null ? error : root(error.getCause());
  }
}
