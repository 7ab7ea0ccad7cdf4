package zpage.planner;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonPrimitive;
import com.google.gson.Strictness;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Reads a plain cursor. What is wrong with one is the message of an illegal argument. */
record CursorReader(JsonObject fields) {
  private static final String ADVICE = "pass a reply's cursor as it is, or 0 to start";
  private static final int CHANGES_FORMAT = 3;
  private static final Pattern MOMENT =
      Pattern.compile("\\p{XDigit}{1,16}(-\\p{XDigit}{1,16}){1,2}");
  private static final Pattern DIGEST = Pattern.compile("[\\w-]{8}");
  static final Gson GSON =
      new GsonBuilder().setStrictness(Strictness.STRICT).disableHtmlEscaping().create();

  static Cursor read(String text) {
    check(
        text.length() <= Cursor.MAX_BYTES,
        "it is longer than zpage.max-cursor-bytes (" + Cursor.MAX_BYTES + ")");
    check(!Cursor.trimmed(text).equals("$"), "it needs FOLLOW, and goes after CURSOR or BEFORE");
    byte[] data = fromPaddedBase64(Cursor.trimmed(text));
    check(data != null, "it is not Base64URL: " + ADVICE);
    JsonObject fields;
    try {
      fields = GSON.fromJson(Bytes.text(data), JsonObject.class);
    } catch (JsonParseException notAnObject) {
      fields = null;
    }
    check(fields != null, "it does not hold a JSON object: " + ADVICE);
    return new CursorReader(fields).cursor();
  }

  private Cursor cursor() {
    final boolean isSnapshot = version() == Cursor.SNAPSHOT_FORMAT;
    Double score = score("score", "last_score");
    final Double pin = score("snapshot_at");
    JsonPrimitive text = field(JsonPrimitive::isString, "member", "last_member");
    JsonPrimitive encoded = field(JsonPrimitive::isString, "member_b64");
    final JsonPrimitive rev = field(JsonPrimitive::isBoolean, "rev");
    checkKind(text == null || UTF_8.newEncoder().canEncode(text.getAsString()));
    check(score != null, "it has no score");
    check((text == null) != (encoded == null), "it needs exactly one of member and member_b64");
    byte[] member =
        text == null ? fromPaddedBase64(encoded.getAsString()) : text.getAsString().getBytes(UTF_8);
    check(member != null, "its member_b64 is not Base64URL");
    // A cursor that was made by hand may have a field of this name, with any value.
    String moment = fields.get("moment") instanceof JsonPrimitive given ? given.getAsString() : "";
    boolean hasMoment =
        MOMENT.matcher(moment).matches() && moment.split("-").length == (isSnapshot ? 3 : 2);
    check(hasMoment || !isSnapshot, "it has format 2, and names no snapshot");
    String digest =
        fields.get("d") instanceof JsonPrimitive given && given.isString()
            ? given.getAsString()
            : "";
    return new Cursor(
        new Entry(score, Bytes.of(member)),
        rev == null ? null : rev.getAsBoolean(),
        pin,
        hasMoment ? moment : null,
        fields.has("gap"),
        DIGEST.matcher(digest).matches() ? digest : null);
  }

  private double version() {
    JsonPrimitive field = field(JsonPrimitive::isNumber, "v");
    double version = field == null ? 1 : field.getAsDouble();
    checkKind(version >= 0 && version % 1 == 0);
    check(version != 0, "there is no format 0");
    check(version != CHANGES_FORMAT, "it was made with CHANGES");
    check(
        version <= Cursor.SNAPSHOT_FORMAT,
        "format " + (long) version + " comes from a newer release of zpage");
    return version;
  }

  /** The field that has one of these names, or null. */
  private JsonPrimitive field(Predicate<JsonPrimitive> isOfKind, String... names) {
    JsonElement found = null;
    for (String name : names) {
      if (fields.has(name)) {
        checkKind(found == null);
        found = fields.get(name);
      }
    }
    if (found == null || found.isJsonNull()) {
      return null;
    }
    checkKind(found instanceof JsonPrimitive value && isOfKind.test(value));
    return found.getAsJsonPrimitive();
  }

  private Double score(String... names) {
    JsonPrimitive value = field(any -> true, names);
    Double score = value == null ? null : Scores.parse(value.getAsString());
    checkKind(value == null || score != null && (value.isString() || Double.isFinite(score)));
    return score;
  }

  private static byte[] fromPaddedBase64(String text) {
    int padding = text.endsWith("==") ? 2 : text.endsWith("=") ? 1 : 0;
    String bare = text.substring(0, text.length() - padding);
    return padding <= (-bare.length() & 3) ? Bytes.fromBase64(bare) : null;
  }

  private static void checkKind(boolean holds) {
    check(holds, "a field is repeated or has a value of the wrong kind");
  }

  private static void check(boolean holds, String fault) {
    if (!holds) {
      throw new IllegalArgumentException(fault);
    }
  }
}
