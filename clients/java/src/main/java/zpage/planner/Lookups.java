package zpage.planner;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import zpage.InvalidCallException;

/**
 * Reads the keys of filters and patterns that no lane can, for a batch of members at a time. It
 * serves one page, and asks for each key's type only once.
 */
final class Lookups {
  private static final int MAX_PATTERN_BYTES = Spec.LIMITS.maxPatternBytes();

  /**
   * A key may be made anew with another type between any two reads. A look-up follows it this many
   * times.
   */
  private static final int TYPE_CHANGES = 8;

  private final Function<Call, Plan<RawPage>> serve;
  private final Naming naming;
  private final Map<String, String> types = new HashMap<>();

  Lookups(Function<Call, Plan<RawPage>> serve, Naming naming) {
    this.serve = serve;
    this.naming = naming;
  }

  static void checkPattern(String option, String pattern) {
    if (pattern.length() > MAX_PATTERN_BYTES) {
      throw Refusal.of(
          "syntax error, a %s pattern can have at most %d bytes", option, MAX_PATTERN_BYTES);
    } else if (!pattern.contains("*")) {
      throw Refusal.of(
          "syntax error, the %s pattern %s has no * to stand for the member",
          option, Bytes.quoted(pattern));
    }
  }

  /** Checks a filter. An IN of few enough members becomes a list, which any slot can take. */
  Plan<Filter> prepare(Filter filter, int mostMembers) {
    if (filter.pattern() != null) {
      checkPattern("WHERE", filter.pattern());
    }
    if (filter.key() == null) {
      valueTest(filter);
      return Plan.done(filter);
    }
    return typeOf(filter.key())
        .then(
            type -> {
              if (!Set.of("set", "zset", "none").contains(type)) {
                throw new Refusal(
                    "WRONGTYPE Operation against a key holding the wrong kind of value");
              }
              return filter.pattern() == null && filter.test().equals("IN") && mostMembers >= 0
                  ? listed(filter, type.equals("zset"), mostMembers)
                  : Plan.done(filter);
            });
  }

  private static Plan<Filter> listed(Filter filter, boolean isSorted, int most) {
    // The key may grow meanwhile, so the listing has a limit of its own.
    Request listing =
        isSorted
            ? Request.read("ZRANGE", filter.key(), 0, most)
            : Request.read("SRANDMEMBER", filter.key(), most + 1);
    Function<Object, Filter> asList =
        reply ->
            reply instanceof List<?> members && members.size() <= most
                ? new Filter(null, "AMONG", RawPage.strings(members))
                : filter;
    return askIfTypeFits(Request.read(isSorted ? "ZCARD" : "SCARD", filter.key()))
        .then(
            size ->
                size == null || (Long) size > most
                    ? Plan.done(filter)
                    : askIfTypeFits(listing).map(asList));
  }

  /** The reply, or null if the key has another type than the request needs. */
  private static Plan<Object> askIfTypeFits(Request request) {
    return Plan.ask(request).recover("wrongType", () -> Plan.done(null));
  }

  Scan.Test testOf(Filter filter) {
    Predicate<String> fixed = filter.key() == null ? valueTest(filter) : null;
    return rows ->
        (filter.pattern() == null
                ? Plan.done(Row.members(rows))
                : values(filter.pattern(), Row.members(rows), 0))
            .then(
                values ->
                    (fixed == null ? memberTest(filter, values) : Plan.done(fixed))
                        .map(passes -> passing(rows, at -> passes.test(values.get(at)))));
  }

  /** Passes a row if it is the first entry of its member in the range, in display order. */
  static Plan<List<Row>> testDistinct(List<String> keys, Range range, boolean rev, List<Row> rows) {
    List<String> members = Row.members(rows);
    return Plan.askAll(keys.stream().map(key -> Request.read("ZMSCORE", key, members)).toList())
        .map(
            replies ->
                passing(
                    rows,
                    at ->
                        replies.stream()
                            .map(scores -> ((List<?>) scores).get(at))
                            .filter(Objects::nonNull)
                            .map(score -> new Entry(Scores.read(score), members.get(at)))
                            .noneMatch(
                                other ->
                                    range.holds(other.score())
                                        && other.precedes(rows.get(at).entry, rev))));
  }

  Plan<List<Row>> addValues(List<String> patterns, List<Row> rows) {
    if (patterns.isEmpty() || rows.isEmpty()) {
      return Plan.done(rows);
    }
    return Plan.together(patterns, pattern -> values(pattern, Row.members(rows), 0))
        .map(
            columns -> {
              IntStream.range(0, rows.size())
                  .forEach(
                      at ->
                          rows.get(at).values =
                              columns.stream().map(column -> column.get(at)).toList());
              return rows;
            });
  }

  private static List<Row> passing(List<Row> rows, IntPredicate passes) {
    return IntStream.range(0, rows.size()).filter(passes).mapToObj(rows::get).toList();
  }

  private Plan<String> typeOf(String key) {
    return types.containsKey(key)
        ? Plan.done(types.get(key))
        : Plan.ask(Request.read("TYPE", key))
            .map(type -> types.compute(key, (same, old) -> (String) type));
  }

  private Plan<Predicate<String>> memberTest(Filter filter, List<String> values) {
    List<String> candidates = values.stream().filter(Objects::nonNull).toList();
    return (candidates.isEmpty()
            ? Plan.done(new HashSet<String>())
            : membersOf(filter.key(), candidates, 0))
        .map(held -> value -> held.contains(value) == filter.test().equals("IN"));
  }

  private Plan<Set<String>> membersOf(String key, List<String> candidates, int changes) {
    boolean isSorted = types.get(key).equals("zset");
    Plan<Set<String>> probing =
        Plan.askList(Request.read(isSorted ? "ZMSCORE" : "SMISMEMBER", key, candidates))
            .map(answers -> held(candidates, answers, isSorted));
    return changes == TYPE_CHANGES
        ? probing
        : probing.recover(
            "wrongType",
            () -> {
              types.put(key, isSorted ? "set" : "zset");
              return membersOf(key, candidates, changes + 1);
            });
  }

  private static Set<String> held(List<String> candidates, List<?> answers, boolean isSorted) {
    Set<String> held = new HashSet<>();
    for (int at = 0; at < answers.size(); at++) {
      if (isSorted ? answers.get(at) != null : answers.get(at).equals(1L)) {
        held.add(candidates.get(at));
      }
    }
    return held;
  }

  private Plan<List<String>> values(String pattern, List<String> members, int changes) {
    if (!Naming.namesOneKey(pattern)) {
      return valuesOfKeys(pattern, members);
    }
    String key = pattern.substring(0, pattern.length() - "->*".length());
    Plan<List<String>> reading =
        typeOf(key)
            .then(
                type ->
                    switch (type) {
                      case "hash" ->
                          Plan.ask(
                                  Request.read(
                                      "HMGET", key, members.stream().map(naming::field).toList()))
                              .map(RawPage::strings);
                      case "zset" -> scores(key, members);
                      default -> valuesOfKeys(pattern, members);
                    });
    return changes == TYPE_CHANGES
        ? reading
        : reading.recover(
            "wrongType",
            () -> {
              types.remove(key);
              return values(pattern, members, changes + 1);
            });
  }

  private Plan<List<String>> valuesOfKeys(String pattern, List<String> members) {
    String[] ends = pattern.split("\\*", 2);
    String[] tail = ends[1].split("->", 2);
    Function<String, Request> lookup =
        name ->
            tail.length == 2 && !tail[1].isEmpty()
                ? Request.read("HGET", ends[0] + name + tail[0], tail[1])
                : Request.read("GET", ends[0] + name + ends[1]);
    return Plan.send(members.stream().map(naming::keyPart).map(lookup).toList())
        .map(
            replies ->
                replies.stream()
                    .map(
                        reply ->
                            Errors.is("wrongType", reply) ? null : (String) Plan.success(reply))
                    .toList());
  }

  /** Drivers turn a score into a number, so only a page can give it in the server's spelling. */
  private Plan<List<String>> scores(String key, List<String> members) {
    Call call =
        new Call(
            List.of(key),
            Map.of("COUNT", String.valueOf(members.size())),
            List.of(new Filter(null, "AMONG", members)),
            List.of(key + "->*"),
            Call.Local.NONE);
    return serve
        .apply(call)
        .then(
            page -> {
              // A page that comes back short is asked for again in halves. Its cursor would miss a
              // score that moves.
              int half = members.size() / 2;
              boolean isCutShort =
                  page.cursor() != null && page.rows().size() < Set.copyOf(members).size();
              if (isCutShort && half == 0) {
                throw Refusal.of("the server cut short the look-up of one value, so try again");
              } else if (isCutShort) {
                return Plan.together(
                        List.of(members.subList(0, half), members.subList(half, members.size())),
                        each -> scores(key, each))
                    .map(halves -> halves.stream().flatMap(List::stream).toList());
              }
              Map<String, String> scores = new HashMap<>();
              page.rows().forEach(row -> scores.put(row.entry.member(), row.values.get(0)));
              return Plan.done(members.stream().map(scores::get).toList());
            });
  }

  private static Predicate<String> valueTest(Filter filter) {
    Set<String> listed = new HashSet<>(filter.operands());
    return switch (filter.test()) {
      case "EQ", "AMONG" -> listed::contains;
      case "NE", "EXCEPT" -> value -> !listed.contains(value);
      case "MIN", "MAX" -> {
        Range.Bound bound = Range.Bound.parse("WHERE " + filter.test(), filter.operands().get(0));
        Range range =
            filter.test().equals("MIN")
                ? new Range(bound, Range.ALL.high())
                : new Range(Range.ALL.low(), bound);
        yield value -> {
          Double number = value == null ? null : Scores.parse(value);
          return number != null && range.holds(number);
        };
      }
      default -> {
        if (!listed.contains("*")) {
          throw new InvalidCallException(
              "a where with MATCH cannot reach into another slot, or past a serializer: use get and"
                  + " keep instead",
              null);
        }
        yield Objects::nonNull;
      }
    };
  }
}
