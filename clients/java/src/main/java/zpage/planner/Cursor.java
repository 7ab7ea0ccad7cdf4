package zpage.planner;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.function.Function;

/**
 * The contents of a cursor. docs/commands.md has the format of a plain one.
 *
 * @param rev null if it is good in either direction
 * @param moment that of a follower or of a snapshot, or null
 * @param hasGap the server did not hold the follower's moment, so late entries may have been missed
 * @param digest stands for the last entries that a follower has delivered before this position
 */
public record Cursor(
    Entry entry, Boolean rev, Double pin, String moment, boolean hasGap, String digest) {
  static final int MAX_BYTES = Spec.LIMITS.maxCursorBytes();
  static final int SNAPSHOT_FORMAT = 2;
  private static final String BLANKS = " \t\n\f\r";

  /** A cursor without a gap or a digest. */
  public Cursor(Entry entry, Boolean rev, Double pin, String moment) {
    this(entry, rev, pin, moment, false, null);
  }

  /** Whether the text stands for no position. */
  public static boolean isBlank(String text) {
    return trimmed(text).isEmpty() || trimmed(text).equals("0");
  }

  /** Unlike {@code strip}, it takes off only what the module does. */
  static String trimmed(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && BLANKS.indexOf(text.charAt(start)) >= 0) {
      start++;
    }
    while (start < end && BLANKS.indexOf(text.charAt(end - 1)) >= 0) {
      end--;
    }
    return text.substring(start, end);
  }

  /** Reads a plain cursor that is not blank, for a call in this direction, or with null in any. */
  public static Cursor decode(String text, Boolean rev) {
    try {
      Cursor cursor = CursorReader.read(text);
      cursor.checkDirection(rev, IllegalArgumentException::new);
      return cursor;
    } catch (IllegalArgumentException fault) {
      throw invalid(text, fault.getMessage());
    }
  }

  /** The same for a cursor that may be blank or null, for which it gives null. */
  static Cursor decodeOptional(String text, Boolean rev) {
    return text == null || isBlank(text) ? null : decode(text, rev);
  }

  /** Whether a follower's page between these was read without the moment that it came with. */
  static boolean hasGapBetween(Cursor start, Cursor end) {
    return start != null
        && end != null
        && start.moment != null
        && (end.hasGap || end.moment == null);
  }

  static Refusal invalid(String text, String fault) {
    return Refusal.of("invalid cursor, got %s: %s", Bytes.quoted(text), fault);
  }

  boolean isSnapshot() {
    return moment != null && moment.indexOf('-') != moment.lastIndexOf('-');
  }

  Cursor withoutMoment() {
    return new Cursor(entry, rev, pin, null);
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
    JsonObject fields = new JsonObject();
    fields.add("score", json(entry.score()));
    fields.addProperty(
        text == null ? "member_b64" : "member", text == null ? Bytes.toBase64(member) : text);
    fields.addProperty("rev", rev);
    fields.add("snapshot_at", pin == null ? null : json(pin));
    fields.addProperty("moment", moment);
    fields.addProperty("v", isSnapshot() ? SNAPSHOT_FORMAT : null);
    fields.addProperty("d", digest);
    String encoded = Bytes.toBase64(CursorReader.GSON.toJson(fields).getBytes(UTF_8));
    if (encoded.length() > MAX_BYTES) {
      throw Refusal.of("a cursor for this page exceeds zpage.max-cursor-bytes (%d)", MAX_BYTES);
    }
    return encoded;
  }

  /** JSON has no number for an infinity. */
  private static JsonPrimitive json(double score) {
    return Double.isInfinite(score)
        ? new JsonPrimitive(Scores.text(score))
        : new JsonPrimitive(score);
  }
}
