package zpage;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Goes between the exchange's JSON and a pager's types. */
record Json(Setup setup) {
  record ItemJson(
      String member,
      String score,
      Long rank,
      String cursor,
      List<String> keys,
      List<String> values) {}

  record PageJson(
      List<ItemJson> items,
      String cursor,
      Info info,
      String way,
      Boolean gap,
      Boolean reset,
      Boolean caughtUp) {}

  List<Object> keys(JsonObject request) {
    return request.getAsJsonArray("keys").asList().stream().map(this::key).toList();
  }

  Consumer<Options<Object, Object>> options(JsonObject request) {
    return given ->
        request
            .getAsJsonObject("options")
            .entrySet()
            .forEach(option -> set(given, option.getKey(), option.getValue()));
  }

  ItemJson item(Item<Object> item) {
    return new ItemJson(
        outward(item.member()),
        Objects.toString(item.score(), null),
        item.rank(),
        item.cursor(),
        item.keys().stream().map(this::outward).toList(),
        item.values().stream().map(this::outward).toList());
  }

  PageJson page(Page<Object> page, Way way) {
    String served = way == page.way() ? way.name().toLowerCase(Locale.ROOT) : null;
    return new PageJson(
        page.items().stream().map(this::item).toList(),
        page.done() ? null : page.cursor(),
        page.info(),
        served,
        page.gap() ? true : null,
        null,
        null);
  }

  PageJson changes(ChangesPage<Object> page) {
    List<ItemJson> items = page.items().stream().map(this::item).toList();
    return new PageJson(items, page.cursor(), null, null, null, page.reset(), page.caughtUp());
  }

  static Object error(Throwable error) {
    Throwable root = error instanceof CompletionException ? error.getCause() : error;
    String kind =
        root instanceof InvalidCursorException
            ? "invalidCursor"
            : root instanceof InvalidCallException
                ? "invalidCall"
                : root instanceof SnapshotLostException ? "snapshotLost" : null;
    while (kind == null && root.getCause() != null) {
      root = root.getCause();
    }
    var json = new JsonObject();
    json.addProperty("error", Objects.toString(root.getMessage(), root.toString()));
    json.addProperty("kind", kind);
    return json;
  }

  private void set(Options<Object, Object> options, String name, JsonElement value) {
    String text = value.isJsonPrimitive() ? value.getAsString() : "";
    switch (name) {
      case "cursor" -> options.cursor(text);
      case "before" -> options.before(text);
      case "around" -> options.around(member(value));
      case "until" -> options.until(text);
      case "offset" -> options.offset(value.getAsLong());
      case "count" -> options.count(value.getAsInt());
      case "rev" -> options.rev();
      case "min" -> bound(text, text.startsWith("(") ? options::above : options::min);
      case "max" -> bound(text, text.startsWith("(") ? options::below : options::max);
      case "pin" -> options.pin();
      case "withScores" -> options.withScores();
      case "withRanks" -> options.withRanks();
      case "withCursors" -> options.withCursors();
      case "withKeys" -> options.withKeys();
      case "among" -> options.among(members(value));
      case "except" -> options.except(members(value));
      case "scope" -> options.scope(utf8(text));
      case "keep" -> options.keep(item -> keeps(item, text));
      case "snapshot" -> options.snapshot();
      case "asOf" -> options.asOf(text);
      case "backlog" -> options.backlog(value.getAsInt());
      case "lookBack" -> options.lookBack(Duration.ofMillis(value.getAsLong()));
      case "poll" -> options.poll(Duration.ofMillis(value.getAsLong()));
      case "withInfo" -> options.withInfo();
      case "get" -> value.getAsJsonArray().forEach(pattern -> options.get(key(pattern)));
      case "match" -> options.match(text.getBytes(ISO_8859_1));
      case "prefix" -> options.prefix(text.getBytes(ISO_8859_1));
      case "in" -> value.getAsJsonArray().forEach(key -> options.in(key(key)));
      case "notIn" -> value.getAsJsonArray().forEach(key -> options.notIn(key(key)));
      case "where" ->
          value
              .getAsJsonArray()
              .forEach(
                  each -> {
                    List<JsonElement> parts = each.getAsJsonArray().asList();
                    options.where(
                        key(parts.get(0)), where(parts.get(1).getAsString(), parts.get(2)));
                  });
      case "distinct" -> options.distinct();
      case "disjoint" -> options.disjoint();
      case "maxScan" -> options.maxScan(value.getAsInt());
      case "follow" -> options.follow();
      case "inOrder" -> options.inOrder();
      case "due" -> options.due(Due.values()[List.of("S", "MS", "US").indexOf(text)]);
      case "lag" -> options.lag(Duration.ofMillis(value.getAsLong()));
      default -> throw new AssertionError(name);
    }
  }

  private boolean keeps(Item<Object> item, String text) {
    if (text.equals("!")) {
      throw new UncheckedIOException(new IOException("keep failed"));
    }
    return Stream.concat(Stream.of(item.member()), item.values().stream())
        .anyMatch(each -> each != null && outward(each).contains(text));
  }

  private Where<Object> where(String test, JsonElement operand) {
    String text = operand.isJsonArray() ? "" : operand.getAsString();
    return switch (test) {
      case "EQ" -> Where.eq(member(operand));
      case "NE" -> Where.ne(member(operand));
      case "MIN" -> text.startsWith("(") ? Where.above(number(text)) : Where.min(number(text));
      case "MAX" -> text.startsWith("(") ? Where.below(number(text)) : Where.max(number(text));
      case "MATCH" -> Where.match(text.getBytes(ISO_8859_1));
      case "AMONG" -> Where.among(members(operand));
      case "EXCEPT" -> Where.except(members(operand));
      case "IN" -> Where.in(key(operand));
      default -> Where.notIn(key(operand));
    };
  }

  static void bound(String text, Consumer<Double> set) {
    set.accept(number(text));
  }

  static double number(String bound) {
    return Double.parseDouble(bound.replace("(", "").replace("inf", "Infinity"));
  }

  Object key(JsonElement key) {
    return setup.driver().equals("java_jedis") ? member(key) : key.getAsString();
  }

  private Object member(JsonElement member) {
    byte[] bytes = member.getAsString().getBytes(ISO_8859_1);
    return setup.text() ? new String(bytes, UTF_8) : bytes;
  }

  private List<Object> members(JsonElement list) {
    return list.getAsJsonArray().asList().stream().map(this::member).toList();
  }

  static String utf8(String bytes) {
    return new String(bytes.getBytes(ISO_8859_1), UTF_8);
  }

  private String outward(Object value) {
    return value == null
        ? null
        : new String(
            value instanceof String text ? text.getBytes(UTF_8) : (byte[]) value, ISO_8859_1);
  }
}
