package zpage.planner;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.List;
import java.util.regex.Pattern;

/** Reads and writes scores as the module does. */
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
    double size = Math.abs(score);
    String sign = Math.copySign(1, score) < 0 ? "-" : "";
    if (Double.isInfinite(size)) {
      return sign + "inf";
    } else if (size < 1e16 && size == Math.rint(size)) {
      return sign + (long) size + ".0";
    }
    BigDecimal shortest = shortest(size);
    if (size >= 1e-5 && size < 1e16) {
      return sign + shortest.toPlainString();
    }
    int exponent = shortest.precision() - shortest.scale() - 1;
    return sign
        + shortest.scaleByPowerOfTen(-exponent).toPlainString()
        + (exponent > 0 ? "e+" : "e")
        + exponent;
  }

  /** Before Java 19, {@code Double.toString} does not always give the fewest digits. */
  private static BigDecimal shortest(double size) {
    BigDecimal exact = new BigDecimal(size);
    for (int digits = size < Double.MIN_NORMAL ? 1 : 15; ; digits++) {
      for (RoundingMode mode : List.of(RoundingMode.HALF_EVEN, RoundingMode.UP)) {
        BigDecimal rounded = exact.round(new MathContext(digits, mode));
        if (Double.parseDouble(rounded.toString()) == size) {
          return rounded.stripTrailingZeros();
        }
      }
    }
  }
}
