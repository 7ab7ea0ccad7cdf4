package zpage.planner;

import java.util.Locale;

/**
 * The planner refuses a call in the module's words. A pager throws it as an error of its driver.
 */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  Refusal(String message) {
    super(message);
  }

  static Refusal of(String format, Object... args) {
    return new Refusal("ERR " + String.format(Locale.ROOT, format, args));
  }
}
