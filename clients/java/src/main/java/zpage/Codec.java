package zpage;

import java.util.Collection;
import java.util.List;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import zpage.planner.Bytes;
import zpage.planner.Naming;

/**
 * How a driver stores keys, members, fields and values. Whatever is compared with stored bytes goes
 * through the serializer that wrote them. Where that cannot make the server's test right, the
 * planner does that part, or the call is refused.
 */
final class Codec<K, V> {
  private static final String SAMPLE = "a1";
  private static final Pattern WITH_FIELD = Pattern.compile("([^*]*\\*.*?->)(.+)", Pattern.DOTALL);

  final Serializer<V> values;
  final Naming naming;
  private final Serializer<K> keys;
  private final Serializer<?> fields;
  private final Serializer<?> hashValues;

  Codec(Serializer<K> keys, Serializer<V> values, Serializer<?> fields, Serializer<?> hashValues) {
    this.keys = keys;
    this.values = values;
    this.fields = fields;
    this.hashValues = hashValues;
    naming =
        new Naming(
            values.wraps(SAMPLE) ? this::textOf : null,
            storeAlike(fields, values) ? null : member -> fields.encode(values.decode(member)));
  }

  /** Bytes as they are, and all else as its text. */
  static String word(Object value) {
    return value instanceof byte[] bytes ? Bytes.of(bytes) : Bytes.ofText(value.toString());
  }

  String key(Object key) {
    return keys.encode(key);
  }

  /**
   * The server fills in a pattern's {@code *}, so a key may be no more than a prefix and its text.
   */
  String pattern(K pattern) {
    String stored = key(pattern);
    if (!(pattern instanceof String text)) {
      return stored;
    }
    int prefixLength = stored.length() - word(text).length();
    // A serializer that writes a length fails the second test.
    if (!stored.endsWith(word(text))
        || !key(text + SAMPLE).equals(stored + SAMPLE)
        || stored.substring(0, prefixLength).contains("*")) {
      throw keys.refusal(
          "a pattern", "it needs keys that are stored as text, after a prefix that holds no *");
    }
    Matcher parts = WITH_FIELD.matcher(text);
    return parts.matches()
        ? stored.substring(0, prefixLength) + word(parts.group(1)) + fields.probe(parts.group(2))
        : stored;
  }

  Serializer<?> valuesAt(String pattern) {
    return Naming.namesOneKey(pattern) || WITH_FIELD.matcher(pattern).matches()
        ? hashValues
        : values;
  }

  /** A glob or a prefix that is given as text means the text of what is stored. */
  static String textTest(String option, Object operand, Serializer<?> stored) {
    boolean passesAll = operand.equals(option.equals("PREFIX") ? "" : "*");
    if (operand instanceof String && !passesAll && stored.wraps(SAMPLE)) {
      throw stored.refusal(option, "use keep, or give the stored bytes");
    }
    return word(operand);
  }

  List<String> operands(String pattern, Where<?> where) {
    Serializer<?> stored = valuesAt(pattern);
    Object operand = where.operand;
    return switch (where.test) {
      case "EQ", "NE" -> List.of(stored.encode(operand));
      case "AMONG", "EXCEPT" -> ((Collection<?>) operand).stream().map(stored::encode).toList();
      case "MATCH" -> List.of(textTest("MATCH", operand, stored));
      case "IN", "NOTIN" -> {
        if (!storeAlike(stored, values)) {
          throw stored.refusal(
              "WHERE " + where.test, "a set's members are stored by " + values.name());
        }
        yield List.of(key(operand));
      }
      default -> {
        if (stored.wraps(1)) {
          throw stored.refusal("WHERE " + where.test, "use get and keep");
        }
        yield List.of(word(operand));
      }
    };
  }

  private static boolean storeAlike(Serializer<?> first, Serializer<?> second) {
    return first.probe(SAMPLE).equals(second.probe(SAMPLE));
  }

  private String textOf(String member) {
    Object value = values.decode(member);
    if (value instanceof CharSequence || value instanceof Number || value instanceof UUID) {
      return word(value);
    }
    throw values.refusal("a pattern", "its * needs members that are strings, numbers or UUIDs");
  }
}
