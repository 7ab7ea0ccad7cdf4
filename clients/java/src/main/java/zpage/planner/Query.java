package zpage.planner;

import java.util.List;
import java.util.Locale;

/**
 * What a call's options say, for the pages that the planner builds itself. No server checks these
 * options, so they are checked here, with the module's words and default limits.
 *
 * @param pin the one that the cursor carries
 * @param snapshot the call's cursor that names its snapshot
 */
record Query(
    Window window, boolean rev, Double pin, String snapshot, long offset, int size, int maxScan) {
  static Query of(Call call) {
    checkCombination(call);
    boolean rev = call.has("REV");
    String given = call.isFromNow() ? "" : call.text(call.startOption());
    Cursor start = position(given, rev);
    Cursor until = position(call.text("UNTIL"), rev);
    String snapshot = start.isSnapshot() && !call.has("FOLLOW") ? given : null;
    if (snapshot != null && !call.has("SNAPSHOT")) {
      throw Cursor.invalid(given, "it belongs to a snapshot: add SNAPSHOT");
    }
    Double pin = call.has("FOLLOW") ? null : start.pin();
    return new Query(
        new Window(Range.of(call).upTo(pin), start.entry(), until.entry(), call.isDescending()),
        rev,
        pin,
        Cursor.isBlank(call.text("ASOF")) ? snapshot : call.text("ASOF"),
        wholeNumber(call, "OFFSET"),
        amount(call, "COUNT", Spec.LIMITS.defaultCount(), "max-count", Spec.LIMITS.maxCount()),
        amount(call, "MAXSCAN", Spec.LIMITS.defaultMaxScan(), "max-scan", Spec.LIMITS.maxScan()));
  }

  boolean isBackward() {
    return window.descending() != rev;
  }

  <T> List<T> inDisplayOrder(List<T> walked) {
    return isBackward() ? Row.reversed(walked) : walked;
  }

  static long wholeNumber(Call call, String option) {
    String text = call.option(option, "0");
    if (text.startsWith("-")) {
      throw Refusal.of(
          "value is not an integer or out of range, got %s for %s", Bytes.quoted(text), option);
    }
    return Long.parseLong(text);
  }

  private static Cursor position(String text, boolean rev) {
    return Cursor.isBlank(text) ? new Cursor(null, rev, null, null) : Cursor.decode(text, rev);
  }

  private static void checkCombination(Call call) {
    for (String option : call.options().keySet()) {
      for (String other : Spec.OPTIONS.get(option).conflicts()) {
        if (call.has(other)) {
          throw Refusal.of("syntax error, %s cannot be used with %s", option, other);
        }
      }
      if (call.keys().size() > 1 && Spec.OPTIONS.get(option).keys().equals("one")) {
        throw Refusal.of("syntax error, %s cannot be used with ZMPAGE", option);
      }
    }
    if (call.has("LAG") && !call.has("DUE")) {
      throw Refusal.of("syntax error, LAG needs DUE");
    } else if (call.has("ASOF") && !call.has("SNAPSHOT")) {
      throw Refusal.of("syntax error, ASOF needs SNAPSHOT");
    }
  }

  private static int amount(Call call, String option, int usual, String setting, int limit) {
    int amount = call.has(option) ? Integer.parseInt(call.text(option)) : usual;
    if (amount < 1) {
      throw Refusal.of("%s should be greater than 0", option.toLowerCase(Locale.ROOT));
    } else if (amount > limit) {
      throw Refusal.of("%s exceeds zpage.%s (%d)", option, setting, limit);
    }
    return amount;
  }
}
