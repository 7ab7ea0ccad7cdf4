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

/** Reads a plain cursor. What is wrong with one is the message of an illegal argument. */
record CursorReader(JsonObject fields) {
  private static final String ADVICE = "pass a reply's cursor as it is, or 0 to start";
  private static final String SNAPSHOT_FORMAT = "2";
  private static final String SNAPSHOT_MOMENT = "\"[0-9a-f]+(-[0-9a-f]+){2}\"";
  private static final Gson GSON = new GsonBuilder().setStrictness(Strictness.STRICT).create();

  static Cursor read(String text, boolean resumesWalk) {
    check(
        text.length() <= Cursor.MAX_BYTES,
        "it is longer than zpage.max-cursor-bytes (" + Cursor.MAX_BYTES + ")");
    check(!text.strip().equals("$"), "it needs FOLLOW, and goes after CURSOR or BEFORE");
    byte[] data = fromPaddedBase64(text.strip());
    check(data != null, "it is not Base64URL: " + ADVICE);
    JsonObject fields;
    try {
      fields = GSON.fromJson(Bytes.text(data), JsonObject.class);
    } catch (JsonParseException notAnObject) {
      fields = null;
    }
    check(fields != null, "it does not hold a JSON object: " + ADVICE);
    return new CursorReader(fields).cursor(resumesWalk);
  }

  private Cursor cursor(boolean resumesWalk) {
    JsonPrimitive version = field(JsonPrimitive::isNumber, "v");
    if (version != null && version.getAsString().equals(SNAPSHOT_FORMAT)) {
      String moment = String.valueOf(fields.get("moment"));
      check(moment.matches(SNAPSHOT_MOMENT), "it has format 2, and names no snapshot");
      check(!resumesWalk, "it belongs to a snapshot: add SNAPSHOT");
    } else {
      checkVersion(version);
    }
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
    return new Cursor(
        new Entry(score, Bytes.of(member)), rev == null ? null : rev.getAsBoolean(), pin);
  }

  private static void checkVersion(JsonPrimitive version) {
    if (version != null && !version.getAsString().equals("1")) {
      checkKind(version.getAsString().matches("\\d{1,19}"));
      check(version.getAsDouble() != 0, "there is no format 0");
      throw new IllegalArgumentException(
          "format " + version + " comes from a newer release of zpage");
    }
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
