package zpage.planner;

import java.util.Locale;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import zpage.InvalidCallException;
import zpage.InvalidCursorException;
import zpage.SnapshotLostException;

/**
 * Turns a server's error, or the planner's refusal, into the exception that an application gets.
 */
public final class Explanation {
  /** What is quoted is the user's own, and what an option takes is no option. */
  private static final Pattern WORDS =
      Pattern.compile(" '(?:\\\\.|[^'\\\\])*+'| takes .*|(?<=^ERR )maxscan|\\b[A-Z]{2,}\\b");

  private static final Pattern SECOND_WORD = Pattern.compile("^(with|not|max|as|in(?=order))(.)");
  private static final String COPY_ADVICE =
      ": pager.snapshot(key) works on any server, by a copy if it must";
  private static final String WATCH_ADVICE =
      ": pager.watch works on any server, and gives a page again whenever it differs";

  private Explanation() {}

  /** Reads a cursor outside any call. */
  public static Cursor reading(Supplier<Cursor> read) {
    try {
      return read.get();
    } catch (Refusal refusal) {
      throw new InvalidCursorException(inJava(refusal.getMessage()), null);
    }
  }

  static RuntimeException of(RuntimeException error, Nodes nodes, boolean isSealed) {
    String said = Errors.said(error);
    Throwable cause = error instanceof Refusal ? null : error;
    // A server that does not know a command quotes its arguments, and so the plain cursor.
    String[] parts = said.split(", with args beginning", 2);
    return switch (Errors.kindOf(error)) {
      case "invalidCursor" -> new InvalidCursorException(inJava(said), cause);
      case "invalidCall", "overLimit" -> new InvalidCallException(inJava(said), cause);
      case "snapshotLost" -> new SnapshotLostException(said);
      case "noHistory" -> nodes.serverError(inJava(said) + COPY_ADVICE);
      case "noChanges" -> nodes.serverError(inJava(said) + WATCH_ADVICE);
      default ->
          cause == null || isSealed && parts.length > 1 ? nodes.serverError(parts[0]) : error;
    };
  }

  private static String inJava(String message) {
    return WORDS
        .matcher(message)
        .replaceAll(word -> Matcher.quoteReplacement(nameOf(word.group())));
  }

  private static String nameOf(String word) {
    if (!Spec.OPTIONS.containsKey(word.toUpperCase(Locale.ROOT))) {
      return word.equals("ZMPAGE") ? "several keys" : word;
    }
    return SECOND_WORD
        .matcher(word.toLowerCase(Locale.ROOT))
        .replaceFirst(parts -> parts.group(1) + parts.group(2).toUpperCase(Locale.ROOT));
  }
}
