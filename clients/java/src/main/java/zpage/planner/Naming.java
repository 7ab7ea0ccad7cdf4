package zpage.planner;

import java.util.function.UnaryOperator;

/**
 * What a pattern's {@code *} stands for, where a serializer makes that differ from the member's
 * stored bytes. No server can fill in such a pattern, so the planner does.
 *
 * @param inKey gives a member as it is in a key's name. It is null if that is as it is stored
 * @param asField the same for a member as the field of a hash
 */
public record Naming(UnaryOperator<String> inKey, UnaryOperator<String> asField) {
  public static final Naming AS_STORED = new Naming(null, null);

  /** Whether the pattern is {@code key->*}. */
  public static boolean namesOneKey(String pattern) {
    return pattern.endsWith("->*") && pattern.indexOf('*') == pattern.length() - 1;
  }

  boolean canServerFill(String pattern) {
    return (namesOneKey(pattern) ? asField : inKey) == null;
  }

  String keyPart(String member) {
    return inKey == null ? member : inKey.apply(member);
  }

  String field(String member) {
    return asField == null ? member : asField.apply(member);
  }
}
