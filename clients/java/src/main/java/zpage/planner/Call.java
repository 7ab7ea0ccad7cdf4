package zpage.planner;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * Asks for one page.
 *
 * @param options those that come only once, by their names in the command
 * @param patterns the pattern of each GET option
 */
public record Call(
    List<String> keys,
    Map<String, String> options,
    List<Filter> filters,
    List<String> patterns,
    Local local) {
  /** The value of an option that has no operand. */
  public static final String FLAG = "";

  /** These options take a cursor. */
  public static final List<String> CURSOR_OPTIONS = List.of("CURSOR", "BEFORE", "UNTIL", "ASOF");

  /** What no command says. {@code keep} may be null. */
  public record Local(Predicate<Row> keep, String scope, Naming naming, boolean onPrimary) {
    static final Local NONE = new Local(null, "", Naming.AS_STORED, false);
  }

  /** The least call that opens a snapshot. Only the node that has opened one holds it. */
  static Call openingSnapshot(List<String> keys) {
    return new Call(keys, Map.of("SNAPSHOT", FLAG, "COUNT", "1"), List.of(), List.of(), Local.NONE)
        .onPrimary();
  }

  /** Takes the option's name as the command spells it. */
  public boolean has(String option) {
    return options.containsKey(option);
  }

  String key() {
    return keys.get(0);
  }

  String option(String name, String otherwise) {
    return options.getOrDefault(name, otherwise);
  }

  /** An option's value. It is empty if the option is not given. */
  String text(String name) {
    return option(name, "");
  }

  /** Whether the walk goes to lower scores. With BEFORE it goes against display order. */
  boolean isDescending() {
    return has("REV") != has("BEFORE");
  }

  String startOption() {
    return has("BEFORE") ? "BEFORE" : "CURSOR";
  }

  boolean isFromNow() {
    return has("FOLLOW") && startsAtDollar();
  }

  boolean startsAtDollar() {
    return Cursor.trimmed(text(startOption())).equals("$");
  }

  /** Whether a page depends on keys that only its members name. */
  public boolean readsValues() {
    return !patterns.isEmpty() || filters.stream().anyMatch(filter -> filter.pattern() != null);
  }

  /** The paged keys and those of the filters. */
  List<String> namedKeys() {
    return Stream.concat(keys.stream(), filters.stream().map(Filter::key).filter(Objects::nonNull))
        .toList();
  }

  long filterCount() {
    return filters.size() + Stream.of("MATCH", "PREFIX", "DISTINCT").filter(this::has).count();
  }

  /** The call with this option set, or by null taken away. */
  public Call with(String option, String value) {
    Map<String, String> changed = new LinkedHashMap<>(options);
    changed.compute(option, (same, old) -> value);
    return new Call(keys, changed, filters, patterns, local);
  }

  Call withFlag(String option, boolean isGiven) {
    return with(option, isGiven ? FLAG : null);
  }

  Call withLookups(List<Filter> filters, List<String> patterns) {
    return new Call(keys, options, filters, patterns, local);
  }

  Call withKeys(List<String> keys) {
    return new Call(keys, options, filters, patterns, local);
  }

  Call withKeep(Predicate<Row> keep) {
    return new Call(
        keys,
        options,
        filters,
        patterns,
        new Local(keep, local.scope, local.naming, local.onPrimary));
  }

  Call onPrimary() {
    return new Call(
        keys, options, filters, patterns, new Local(local.keep, local.scope, local.naming, true));
  }

  /** The call for the next page, or null if a reply's cursor leads no further. */
  public Call next(String cursor) {
    return cursor == null || cursor.equals(options.get(startOption()))
        ? null
        : with(startOption(), cursor).with("AROUND", null).with("OFFSET", null);
  }

  Request forModule() {
    return keys.size() == 1
        ? request("ZPAGE", List.of(), keys)
        : request("ZMPAGE", List.of(keys.size()), keys);
  }

  Request forWaiting(int seconds) {
    Call call = with("COUNT", "1");
    return keys.size() == 1
        ? call.request("BZPAGE", List.of(), keys, seconds)
        : call.request("BZMPAGE", List.of(seconds, keys.size()), keys);
  }

  /** It declares the filters' keys too, since some hosts let a script read no others. */
  Request forScript(String name, String script) {
    List<String> declared = namedKeys();
    return request(name, List.of(script, declared.size()), declared, "PAGED", keys.size());
  }

  private Request request(String name, List<?> head, List<String> declared, Object... tail) {
    List<String> words = new ArrayList<>();
    List.of(head, declared, List.of(tail))
        .forEach(part -> part.forEach(word -> words.add(word.toString())));
    options.forEach(
        (option, value) ->
            words.addAll(
                Spec.OPTIONS.get(option).isFlag() ? List.of(option) : List.of(option, value)));
    patterns.forEach(pattern -> Collections.addAll(words, "GET", pattern));
    filters.forEach(filter -> words.addAll(filter.words()));
    boolean hasOneKey = keys.size() == 1;
    for (Filter filter : filters) {
      hasOneKey &= filter.pattern() == null && filter.key() == null;
    }
    return new Request(name, words, key(), !local.onPrimary, hasOneKey);
  }
}
