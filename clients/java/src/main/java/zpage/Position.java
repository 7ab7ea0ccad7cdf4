package zpage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.function.Function;
import zpage.planner.Bytes;
import zpage.planner.Cursor;
import zpage.planner.Entry;
import zpage.planner.Explanation;

/**
 * A place in the order of a sorted set. A page from its cursor starts just past it.
 *
 * @param member as it is stored
 * @param rev null for a cursor that is good in either direction
 * @param pin null if it has none
 */
public record Position(double score, byte[] member, Boolean rev, Double pin) {
  /** It refuses NaN, which is no score. */
  public Position {
    if (Double.isNaN(score) || pin != null && pin.isNaN()) {
      throw new IllegalArgumentException("a score cannot be NaN");
    }
  }

  /** For a member that is stored as UTF-8. */
  public Position(double score, String member, boolean rev) {
    this(score, member.getBytes(UTF_8), rev, null);
  }

  /** Reads a plain cursor. It gives null for one that stands for no position. */
  public static Position fromCursor(String cursor) {
    return read(cursor, text -> Cursor.decode(text, null));
  }

  /** Reads a sealed cursor. The scope may be null. */
  public static Position fromCursor(String cursor, Secrets secrets, String scope) {
    return read(cursor, text -> secrets.sealer.open(text, bytesOf(scope), null));
  }

  /** The plain cursor. */
  public String toCursor() {
    return cursor().encode();
  }

  /** A sealed cursor. The scope may be null. */
  public String toCursor(Secrets secrets, String scope) {
    return secrets.sealer.seal(cursor(), bytesOf(scope), null);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Position position && cursor().equals(position.cursor());
  }

  @Override
  public int hashCode() {
    return cursor().hashCode();
  }

  private Cursor cursor() {
    return new Cursor(new Entry(score, Bytes.of(member)), rev, pin, null);
  }

  private static Position read(String text, Function<String, Cursor> reader) {
    if (Cursor.isBlank(bytesOf(text))) {
      return null;
    }
    Cursor cursor = Explanation.reading(() -> reader.apply(bytesOf(text)));
    return new Position(
        cursor.entry().score(), Bytes.array(cursor.entry().member()), cursor.rev(), cursor.pin());
  }

  private static String bytesOf(String text) {
    return text == null ? "" : Bytes.ofText(text);
  }
}
