package zpage.planner;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonPrimitive;
import java.util.function.Function;
import java.util.regex.Pattern;
import zpage.InvalidCursorException;

/**
 * The contents of a cursor. A plain one is read and written exactly as the module does.
 *
 * @param rev null if it is good in either direction
 */
public record Cursor(Entry entry, Boolean rev, Double pin) {
  static final int MAX_BYTES = 1 << 20;

  /** Gson escapes the line and paragraph separators, and the module does not. */
  private static final Pattern ESCAPE = Pattern.compile("\\\\(?:\\\\|u(202[89]))");

  /** Whether the text stands for no position. */
  public static boolean isBlank(String text) {
    return text.isBlank() || text.strip().equals("0");
  }

  /** Reads a plain cursor that is not blank, for a call in this direction, or with null in any. */
  public static Cursor decode(String text, Boolean rev) {
    return decode(text, rev, false);
  }

  /** Only the module can resume a snapshot, so that is refused. */
  static Cursor decode(String text, Boolean rev, boolean resumesWalk) {
    try {
      Cursor cursor = CursorReader.read(text, resumesWalk);
      cursor.checkDirection(rev, IllegalArgumentException::new);
      return cursor;
    } catch (IllegalArgumentException fault) {
      throw new InvalidCursorException(
          "ERR invalid cursor, got " + Bytes.quoted(text) + ": " + fault.getMessage(), null);
    }
  }

  void checkDirection(Boolean wanted, Function<String, RuntimeException> error) {
    if (wanted != null && rev != null && !rev.equals(wanted)) {
      throw error.apply(
          "it was made in the other direction: " + (wanted ? "drop" : "add") + " REV");
    }
  }

  /** The plain cursor. */
  public String encode() {
    byte[] member = Bytes.array(entry.member());
    String text = Bytes.text(member);
    String json =
        "{\"score\":"
            + json(entry.score())
            + (text == null
                ? ",\"member_b64\":" + json(Bytes.toBase64(member))
                : ",\"member\":" + json(text))
            + (rev == null ? "" : ",\"rev\":" + rev)
            + (pin == null ? "" : ",\"snapshot_at\":" + json(pin))
            + "}";
    String encoded = Bytes.toBase64(json.getBytes(UTF_8));
    if (encoded.length() > MAX_BYTES) {
      throw Refusal.of("a cursor for this page exceeds zpage.max-cursor-bytes (%d)", MAX_BYTES);
    }
    return encoded;
  }

  private static String json(double score) {
    return Double.isInfinite(score) ? json(Scores.text(score)) : Scores.text(score);
  }

  private static String json(String text) {
    return ESCAPE
        .matcher(new JsonPrimitive(text).toString())
        .replaceAll(
            escape ->
                escape.group(1) == null
                    ? "$0"
                    : Character.toString(Integer.parseInt(escape.group(1), 16)));
  }
}
