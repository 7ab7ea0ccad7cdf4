package zpage.planner;

import java.util.regex.Pattern;

/** Scores as the server spells them. */
final class Scores {
  private static final Pattern FINITE =
      Pattern.compile("[+-]?(\\d++(\\.\\d*+)?|\\.\\d++)([eE][+-]?\\d++)?");
  private static final Pattern INFINITE =
      Pattern.compile("[+-]?inf(inity)?", Pattern.CASE_INSENSITIVE);

  private Scores() {}

  /** Null if the text is no score. */
  static Double parse(String text) {
    if (FINITE.matcher(text).matches()) {
      return Double.valueOf(text);
    } else if (INFINITE.matcher(text).matches()) {
      return text.startsWith("-") ? Double.NEGATIVE_INFINITY : Double.POSITIVE_INFINITY;
    }
    return null;
  }

  /** A score in a reply of either protocol. */
  static double read(Object field) {
    return field instanceof Number number ? number.doubleValue() : parse((String) field);
  }

  static String text(double score) {
    return Double.toString(score).replace("Infinity", "inf");
  }
}
