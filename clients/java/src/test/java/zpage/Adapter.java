package zpage;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Does what tests/clients asks on standard input. Its adapter.rs describes the exchange. */
final class Adapter {
  private static final Gson GSON = new Gson();

  private final Setup setup;
  private final Json json;
  private final Pager<Object, Object> pager;

  /** It is null unless the driver is under test with Reactor. */
  private final ReactivePager<Object, Object> reactive;

  private final List<Runnable> cancels = new ArrayList<>();
  private volatile List<Json.PageJson> followed;
  private volatile Throwable followerError;
  private Snapshot<Object, Object> frozen;

  @SuppressWarnings("unchecked")
  private Adapter(Setup setup) {
    this.setup = setup;
    json = new Json(setup);
    pager = (Pager<Object, Object>) setup.connect();
    reactive = setup.driver().endsWith("reactor") ? ReactivePager.of(pager) : null;
  }

  public static void main(String[] args) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    var output = new PrintStream(System.out, true, UTF_8);
    // The drivers' logs must not mix with the answers.
    System.setOut(new PrintStream(OutputStream.nullOutputStream()));
    try {
      var adapter = new Adapter(GSON.fromJson(input.readLine(), Setup.class));
      output.println(GSON.toJson(Map.of("lacks", Setup.LACKS)));
      input.lines().forEach(line -> output.println(GSON.toJson(adapter.answer(line))));
    } catch (IllegalArgumentException error) {
      output.println(GSON.toJson(Json.error(error)));
    } finally {
      output.close();
    }
    System.exit(0);
  }

  private Object answer(String line) {
    try {
      return perform(GSON.fromJson(line, JsonObject.class));
    } catch (RuntimeException | LinkageError error) {
      return Json.error(error);
    }
  }

  private Object perform(JsonObject request) {
    List<Object> keys = json.keys(request);
    Consumer<Options<Object, Object>> options = json.options(request);
    JsonObject given = request.getAsJsonObject("options");
    return switch (request.get("do").getAsString()) {
      case "page" ->
          json.page(
              reactive == null ? pager.page(keys, options) : reactive.page(keys, options).block(),
              pager.way());
      case "pages" ->
          Map.of(
              "pages",
              (reactive == null
                      ? pager.pages(keys, options)
                      : reactive.pages(keys, options).toStream())
                  .map(page -> json.page(page, null))
                  .toList());
      case "items" ->
          items(
              reactive == null
                  ? pager.items(keys, options)
                  : reactive.items(keys, options).toStream());
      case "batch" -> batch(request.getAsJsonArray("calls").asList());
      case "time" -> {
        JsonElement score = request.get("zrangeFrom");
        Runnable call =
            score == null
                ? () -> pager.page(keys, options)
                : Setup.zrange.apply(keys.get(0), score.getAsDouble());
        long start = System.nanoTime();
        IntStream.range(0, request.get("times").getAsInt()).forEach(time -> call.run());
        yield Map.of("seconds", (System.nanoTime() - start) / 1e9);
      }
      case "follow", "watch", "changes" -> startReaders(request, keys, options);
      case "followed pages" ->
          followerError == null ? Map.of("pages", followed) : Json.error(followerError);
      case "followed" ->
          followerError == null
              ? Map.of(
                  "items",
                  followed.stream()
                      .flatMap(page -> page.items().stream())
                      .skip(request.has("from") ? request.get("from").getAsInt() : 0)
                      .toList())
              : Json.error(followerError);
      case "cancel" -> {
        cancels.forEach(Runnable::run);
        yield Map.of();
      }
      case "snapshot" -> {
        frozen =
            pager.snapshot(
                keys.get(0),
                copied ->
                    given
                        .entrySet()
                        .forEach(option -> set(copied, option.getKey(), option.getValue())));
        yield Map.of("size", frozen.size());
      }
      case "frozen page" -> json.page(frozen.page(options), null);
      case "frozen items" -> items(frozen.items(options));
      case "leave" -> leave(request.has("failing"));
      case "read position" -> readPosition(given.get("cursor").getAsString(), scope(given));
      default -> writePosition(request.getAsJsonObject("position"), scope(given));
    };
  }

  private Object items(Stream<Item<Object>> items) {
    return Map.of("items", items.map(json::item).toList());
  }

  private Object batch(List<JsonElement> calls) {
    Consumer<Batch<Object, Object>> fill =
        batch ->
            calls.forEach(
                call ->
                    batch.page(
                        json.keys(call.getAsJsonObject()), json.options(call.getAsJsonObject())));
    List<Result<Object>> results =
        reactive == null ? pager.batch(fill) : reactive.batch(fill).block();
    return Map.of(
        "results",
        results.stream()
            .map(
                result ->
                    result.error() == null
                        ? json.page(result.page(), null)
                        : Json.error(result.error()))
            .toList());
  }

  private Object startReaders(
      JsonObject request, List<Object> keys, Consumer<Options<Object, Object>> options) {
    String action = request.get("do").getAsString();
    if (action.equals("changes") && keys.size() > 1) {
      throw new IllegalArgumentException("a call of changes has one key, or it does not compile");
    }
    followed = new CopyOnWriteArrayList<>();
    followerError = null;
    cancels.clear();
    for (List<Object> own :
        request.has("each") ? keys.stream().map(List::of).toList() : List.of(keys)) {
      if (reactive == null) {
        iterate(
            switch (action) {
              case "follow" -> pager.follow(own, options);
              case "watch" -> pager.watch(own, options);
              default -> pager.changes(own.get(0), options);
            });
      } else {
        subscribe(
            action.equals("follow") ? reactive.follow(own, options) : reactive.watch(own, options));
      }
    }
    return Map.of();
  }

  /** Says whether the consumer stalls here. */
  @SuppressWarnings("unchecked")
  private boolean take(Object page) {
    Json.PageJson given =
        page instanceof ChangesPage<?> changes
            ? json.changes((ChangesPage<Object>) changes)
            : json.page((Page<Object>) page, null);
    followed.add(given);
    return GSON.toJson(given).contains("\"stall\"");
  }

  private void iterate(Endless<?> pages) {
    var cancelled = new CompletableFuture<>();
    Runnable loop =
        () -> {
          for (Object page : pages) {
            if (take(page)) {
              cancelled.join();
            }
          }
        };
    var running = CompletableFuture.runAsync(loop, Transport.THREADS);
    running.exceptionally(this::fail);
    cancels.add(
        () -> {
          pages.close();
          cancelled.complete(0);
          running.join();
        });
  }

  private void subscribe(Flux<?> pages) {
    var running =
        pages
            .concatMap(page -> take(page) ? Mono.never() : Mono.empty(), 0)
            .subscribe(null, this::fail);
    cancels.add(running::dispose);
  }

  private Void fail(Throwable error) {
    followerError = error;
    return null;
  }

  private static void set(SnapshotOptions options, String name, JsonElement value) {
    switch (name) {
      case "min" -> options.min(value.getAsInt());
      case "max" -> options.max(value.getAsInt());
      case "ttl" -> options.ttl(Duration.ofSeconds(value.getAsInt()));
      default -> options.copy();
    }
  }

  private Object leave(boolean isFailing) {
    try (var open = frozen) {
      if (isFailing) {
        throw new IllegalStateException("the application failed with " + open.size() + " entries");
      }
      return Map.of();
    }
  }

  private static String scope(JsonObject options) {
    return options.has("scope") ? Json.utf8(options.get("scope").getAsString()) : null;
  }

  private Object readPosition(String cursor, String scope) {
    Position at =
        setup.secrets() == null
            ? Position.fromCursor(cursor)
            : Position.fromCursor(cursor, Secrets.of(setup.secrets()), scope);
    var fields = new JsonObject();
    if (at != null) {
      fields.addProperty("score", String.valueOf(at.score()));
      fields.addProperty("member", new String(at.member(), ISO_8859_1));
      fields.addProperty("rev", at.rev());
      fields.addProperty("pin", Objects.toString(at.pin(), null));
    }
    return fields;
  }

  private Object writePosition(JsonObject fields, String scope) {
    var at =
        new Position(
            Json.number(fields.get("score").getAsString()),
            fields.get("member").getAsString().getBytes(ISO_8859_1),
            fields.has("rev") ? fields.get("rev").getAsBoolean() : null,
            fields.has("pin") ? Json.number(fields.get("pin").getAsString()) : null);
    return Map.of(
        "cursor",
        setup.secrets() == null ? at.toCursor() : at.toCursor(Secrets.of(setup.secrets()), scope));
  }
}
