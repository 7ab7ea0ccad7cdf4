package zpage.planner;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;

/**
 * What a call's options say, for the pages that the planner cuts itself. No server checks these
 * options, so they are checked here, with the module's words and default limits.
 *
 * @param pin the one that the cursor carries
 */
record Query(Window window, boolean rev, Double pin, long offset, int size, int maxScan) {
  private static final List<List<String>> CONFLICTS =
      List.of(
          List.of("CURSOR", "BEFORE"),
          List.of("CURSOR", "AROUND"),
          List.of("BEFORE", "AROUND"),
          List.of("AROUND", "UNTIL"),
          List.of("AROUND", "OFFSET"),
          List.of("AROUND", "FOLLOW"),
          List.of("UNTIL", "FOLLOW"),
          List.of("OFFSET", "FOLLOW"),
          List.of("PIN", "FOLLOW"));

  static Query of(Call call) {
    checkConflicts(call);
    boolean rev = call.has("REV");
    String given = call.isFromNow() ? "" : call.option(call.startOption(), "");
    Cursor start = position(given, rev, !call.has("FOLLOW"));
    Cursor until = position(call.option("UNTIL", ""), rev, false);
    Double pin = call.has("FOLLOW") ? null : start.pin();
    long offset = wholeNumber("OFFSET", call.option("OFFSET", "0"));
    int size = amount("COUNT", call.option("COUNT", "20"), "max-count", 10_000);
    Range range =
        new Range(
            Range.Bound.parse("MIN", call.option("MIN", "-inf")),
            Range.Bound.parse("MAX", call.option("MAX", "inf")));
    int maxScan = amount("MAXSCAN", call.option("MAXSCAN", "10000"), "max-scan", 100_000);
    Window window =
        new Window(range.upTo(pin), start.entry(), until.entry(), rev != call.has("BEFORE"));
    return new Query(window, rev, pin, offset, size, maxScan);
  }

  boolean isBackward() {
    return window.descending() != rev;
  }

  <T> List<T> inDisplayOrder(List<T> walked) {
    List<T> shown = new ArrayList<>(walked);
    if (isBackward()) {
      Collections.reverse(shown);
    }
    return shown;
  }

  static long wholeNumber(String option, String text) {
    if (text.startsWith("-")) {
      throw Refusal.of(
          "value is not an integer or out of range, got %s for %s", Bytes.quoted(text), option);
    }
    return Long.parseLong(text);
  }

  private static Cursor position(String text, boolean rev, boolean resumesWalk) {
    return Cursor.isBlank(text)
        ? new Cursor(null, rev, null)
        : Cursor.decode(text, rev, resumesWalk);
  }

  private static void checkConflicts(Call call) {
    for (List<String> pair : CONFLICTS) {
      if (call.has(pair.get(0)) && call.has(pair.get(1))) {
        throw Refusal.of("syntax error, %s cannot be used with %s", pair.toArray());
      }
    }
    for (String option : List.of("AROUND", "WITHRANKS")) {
      if (call.has(option) && call.keys().size() > 1) {
        throw Refusal.of("syntax error, %s cannot be used with ZMPAGE", option);
      }
    }
  }

  private static int amount(String option, String text, String setting, int limit) {
    int amount = Integer.parseInt(text);
    if (amount < 1) {
      throw Refusal.of("%s should be greater than 0", option.toLowerCase(Locale.ROOT));
    } else if (amount > limit) {
      throw Refusal.of("%s exceeds zpage.%s (%d)", option, setting, limit);
    }
    return amount;
  }
}
