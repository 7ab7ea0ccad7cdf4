package zpage.planner;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import zpage.InvalidCallException;

/** Reads the errors of any driver. */
public final class Errors {
  private static final Pattern REPLY = Pattern.compile("[A-Z]{3,} ");
  private static final Pattern CLOSED = Pattern.compile("Connection is closed|Redisson is shut");
  private static final Spec.ErrorKind UNKNOWN = new Spec.ErrorKind("", false, List.of());
  private static final Map<Spec.ErrorKind, Pattern> STARTS = new LinkedHashMap<>();

  static {
    for (Spec.ErrorKind kind : Spec.ERROR_KINDS) {
      String starts = String.join("|", kind.starts()).replace(".", "\\.").replace("*", "\\S+");
      STARTS.put(kind, Pattern.compile("(ERR )?(" + starts + ")", Pattern.CASE_INSENSITIVE));
    }
  }

  private Errors() {}

  /** The server's own words, under whatever the driver has wrapped them in. */
  static String said(Throwable error) {
    return String.valueOf(root(error).getMessage());
  }

  /** The kind that errors.json gives an error. It is empty for any other, and for a good reply. */
  static String kindOf(Object reply) {
    return reply instanceof Throwable error ? find(error).kind() : "";
  }

  static boolean is(String kind, Object reply) {
    return kindOf(reply).equals(kind);
  }

  /** Whether a request that has failed with this error is worth sending to another node. */
  public static boolean isTransient(Throwable error) {
    return REPLY.matcher(said(error)).lookingAt() ? is("otherNode", error) : !isClosed(error);
  }

  /** A server's own error starts with a code. */
  static boolean isUnanswered(Object reply) {
    return reply instanceof Throwable error && !REPLY.matcher(said(error)).lookingAt();
  }

  /** Whether a reply says that its slot has moved for good. */
  public static boolean isMoved(Object reply) {
    return reply instanceof Throwable error && said(error).startsWith("MOVED ");
  }

  /** Whether a reply is an error that another node would not give. */
  public static boolean isForOtherNode(Object reply) {
    return is("otherNode", reply);
  }

  /** Whether a server has refused a command for good. */
  public static boolean isRefusal(Throwable error) {
    return find(error).recurs();
  }

  static boolean willRecur(Throwable error) {
    return isRefusal(error) || isClosed(error) || error instanceof InvalidCallException;
  }

  private static Spec.ErrorKind find(Throwable error) {
    String message = said(error);
    return STARTS.entrySet().stream()
        .filter(each -> each.getValue().matcher(message).lookingAt())
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse(UNKNOWN);
  }

  /** A closed pool or factory has an illegal state. */
  private static boolean isClosed(Throwable error) {
    return root(error) instanceof IllegalStateException || CLOSED.matcher(said(error)).lookingAt();
  }

  private static Throwable root(Throwable error) {
    return error.getCause() == null ? error : root(error.getCause());
  }
}
