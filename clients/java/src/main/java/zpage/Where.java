package zpage;

import java.util.Collection;
import java.util.List;

/** What {@link Options#where} asks of a value. */
public final class Where<K> {
  final String test;
  final Object operand;

  private Where(String test, Object operand) {
    this.test = test;
    this.operand = operand;
  }

  /** It is this value, as the driver serializes it. */
  public static <K> Where<K> eq(Object value) {
    return new Where<>("EQ", value);
  }

  /** It is not this value, or is missing. */
  public static <K> Where<K> ne(Object value) {
    return new Where<>("NE", value);
  }

  /** It is one of these values. */
  public static <K> Where<K> among(Collection<?> values) {
    return new Where<>("AMONG", List.copyOf(values));
  }

  /** It is none of these values, or is missing. */
  public static <K> Where<K> except(Collection<?> values) {
    return new Where<>("EXCEPT", List.copyOf(values));
  }

  /** It is this number or more. */
  public static <K> Where<K> min(double number) {
    return new Where<>("MIN", number);
  }

  /** It is more than this number. */
  public static <K> Where<K> above(double number) {
    return new Where<>("MIN", "(" + number);
  }

  /** It is this number or less. */
  public static <K> Where<K> max(double number) {
    return new Where<>("MAX", number);
  }

  /** It is less than this number. */
  public static <K> Where<K> below(double number) {
    return new Where<>("MAX", "(" + number);
  }

  /** It matches, and is stored as text. */
  public static <K> Where<K> match(String glob) {
    return new Where<>("MATCH", glob);
  }

  /** The value's stored bytes match the glob. */
  public static <K> Where<K> match(byte[] glob) {
    return new Where<>("MATCH", glob);
  }

  /** It is a member of this set or sorted set. */
  public static <K> Where<K> in(K key) {
    return new Where<>("IN", key);
  }

  /** It is no member of this set or sorted set. */
  public static <K> Where<K> notIn(K key) {
    return new Where<>("NOTIN", key);
  }
}
