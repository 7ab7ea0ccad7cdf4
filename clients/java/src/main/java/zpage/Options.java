package zpage;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import zpage.planner.Call;
import zpage.planner.Filter;
import zpage.planner.Following;

/** The options of ZPAGE and ZMPAGE, and those of the pager. Null is the same as leaving one out. */
public final class Options<K, V> {
  /** These are the options that come only once. */
  final Map<String, String> words = new LinkedHashMap<>();

  final List<Filter> filters = new ArrayList<>();
  final List<String> patterns = new ArrayList<>();

  /** Each reads the value of the pattern at its index. */
  final List<Function<byte[], ?>> decoders = new ArrayList<>();

  Predicate<Item<V>> keep;
  String scope = "";
  Consumer<RuntimeException> onRetry = error -> {};
  private Integer backlog;
  private Duration lookBack = Duration.ofSeconds(10);
  private Duration poll = Duration.ofMillis(100);
  private final Codec<K, V> codec;

  Options(Codec<K, V> codec) {
    this.codec = codec;
  }

  /** Starts after this cursor. A follower can give "$" to leave out what is there. */
  public Options<K, V> cursor(String cursor) {
    return set("CURSOR", cursor);
  }

  /** Pages backwards from this cursor, or from the end if it is "0". */
  public Options<K, V> before(String cursor) {
    return set("BEFORE", cursor);
  }

  /** Puts this member in the middle of the page. */
  public Options<K, V> around(V member) {
    return put("AROUND", member == null ? null : codec.values.encode(member));
  }

  /** Stops short of this cursor. */
  public Options<K, V> until(String cursor) {
    return set("UNTIL", cursor);
  }

  /** First skips this many entries. */
  public Options<K, V> offset(long entries) {
    return set("OFFSET", entries);
  }

  /** The page size, 20 by default. */
  public Options<K, V> count(int entries) {
    return set("COUNT", entries);
  }

  /** Highest score first. */
  public Options<K, V> rev() {
    return flag("REV");
  }

  /** The lowest score, inclusive. */
  public Options<K, V> min(double score) {
    return set("MIN", score);
  }

  /** The lowest score, exclusive. */
  public Options<K, V> above(double score) {
    return set("MIN", "(" + score);
  }

  /** The highest score, inclusive. */
  public Options<K, V> max(double score) {
    return set("MAX", score);
  }

  /** The highest score, exclusive. */
  public Options<K, V> below(double score) {
    return set("MAX", "(" + score);
  }

  /** Fixes the range's highest score for the whole walk. */
  public Options<K, V> pin() {
    return flag("PIN");
  }

  /** The walk sees its keys as they were at its first page. It needs a server with history. */
  public Options<K, V> snapshot() {
    return flag("SNAPSHOT");
  }

  /** Any cursor of the snapshot to read, for a page that does not go on from a cursor. */
  public Options<K, V> asOf(String cursor) {
    return set("ASOF", cursor);
  }

  /** Fills in {@link Item#score}. */
  public Options<K, V> withScores() {
    return flag("WITHSCORES");
  }

  /** Fills in {@link Item#rank}. */
  public Options<K, V> withRanks() {
    return flag("WITHRANKS");
  }

  /** Fills in {@link Item#cursor}. */
  public Options<K, V> withCursors() {
    return flag("WITHCURSORS");
  }

  /** Fills in {@link Item#keys}. */
  public Options<K, V> withKeys() {
    return flag("WITHKEYS");
  }

  /** Fills in {@link Page#info}. */
  public Options<K, V> withInfo() {
    return flag("WITHINFO");
  }

  /** Keeps members that match. They must be stored as text. */
  public Options<K, V> match(String glob) {
    return put("MATCH", glob == null ? null : Codec.textTest("MATCH", glob, codec.values));
  }

  /** Keeps members whose stored bytes match. */
  public Options<K, V> match(byte[] glob) {
    return set("MATCH", glob);
  }

  /** Keeps members that start with this. They must be stored as text. */
  public Options<K, V> prefix(String start) {
    return put("PREFIX", start == null ? null : Codec.textTest("PREFIX", start, codec.values));
  }

  /** Keeps members whose stored bytes start with this. */
  public Options<K, V> prefix(byte[] start) {
    return set("PREFIX", start);
  }

  /** Keeps the members of this set or sorted set. It can be repeated. */
  public Options<K, V> in(K key) {
    return key == null ? this : filter(null, "IN", List.of(codec.key(key)));
  }

  /** Drops the members of this set or sorted set. It can be repeated. */
  public Options<K, V> notIn(K key) {
    return key == null ? this : filter(null, "NOTIN", List.of(codec.key(key)));
  }

  /** Keeps these members, and so with an empty list none. It can be repeated. */
  public Options<K, V> among(Collection<? extends V> members) {
    return list("AMONG", members);
  }

  /** Drops these members. It can be repeated. */
  public Options<K, V> except(Collection<? extends V> members) {
    return list("EXCEPT", members);
  }

  /** A filter in your own code. It sees each item that passes the others, with its values. */
  public Options<K, V> keep(Predicate<Item<V>> test) {
    keep = test == null ? keep : keep == null ? test : keep.and(test);
    return this;
  }

  /** Gives a member of several keys only once. */
  public Options<K, V> distinct() {
    return flag("DISTINCT");
  }

  /** Says that no two keys hold the same entry, so the info adds up their counts at any size. */
  public Options<K, V> disjoint() {
    return flag("DISJOINT");
  }

  /** The most entries that filters may examine in one call. */
  public Options<K, V> maxScan(int entries) {
    return set("MAXSCAN", entries);
  }

  /** Makes the page's cursor one to go on from, even at the end. */
  public Options<K, V> follow() {
    return flag("FOLLOW");
  }

  /** Makes a follower leave out late entries, so that its scores never fall. */
  public Options<K, V> inOrder() {
    return flag("INORDER");
  }

  /** Ends the range at the server's clock. */
  public Options<K, V> due(Due unit) {
    return set("DUE", unit == null ? null : unit.word);
  }

  /** Sets the clock of {@link #due} back by this, rounded up to milliseconds. */
  public Options<K, V> lag(Duration lag) {
    return set("LAG", lag == null ? null : lag.plusNanos(999_999).toMillis());
  }

  /**
   * Adds to {@link Item#values} what this pattern names, as the driver deserializes it. It can be
   * repeated.
   */
  public Options<K, V> get(K pattern) {
    return pattern == null ? this : get(pattern, codec.valuesAt(codec.pattern(pattern)).decoder());
  }

  /**
   * The same for values that another serializer wrote: {@code get("post:*", json::deserialize)}.
   */
  public Options<K, V> get(K pattern, Function<byte[], ?> decoder) {
    patterns.add(codec.pattern(pattern));
    decoders.add(decoder);
    return this;
  }

  /** Keeps members for which the value that this pattern names meets a test. It can be repeated. */
  public Options<K, V> where(K pattern, Where<? extends K> where) {
    String stored = codec.pattern(pattern);
    return filter(stored, where.test, codec.operands(stored, where));
  }

  /** The call takes and gives only sealed cursors of this scope. */
  public Options<K, V> scope(String scope) {
    this.scope = scope == null ? "" : Codec.word(scope);
    return this;
  }

  /** A follower starts with this many of the newest entries. */
  public Options<K, V> backlog(int entries) {
    backlog = entries;
    return this;
  }

  /**
   * Without history, a follower finds late entries among those of this time. That is 10 seconds by
   * default.
   */
  public Options<K, V> lookBack(Duration time) {
    lookBack = time == null ? lookBack : time;
    return this;
  }

  /** How often follow, watch and changes read where no notice comes. 100 ms by default. */
  public Options<K, V> poll(Duration interval) {
    poll = interval == null ? poll : interval;
    return this;
  }

  /** It is told of each failure that follow, watch or changes will try to get past. */
  public Options<K, V> onRetry(Consumer<RuntimeException> listener) {
    onRetry = listener == null ? onRetry : listener;
    return this;
  }

  Following.Settings following() {
    return new Following.Settings(backlog, lookBack, poll);
  }

  private Options<K, V> set(String option, Object value) {
    // A query string gives an empty cursor for one that is left out.
    boolean isAbsent = value == null || value.equals("") && Call.CURSOR_OPTIONS.contains(option);
    return put(option, isAbsent ? null : Codec.word(value));
  }

  private Options<K, V> flag(String option) {
    return put(option, Call.FLAG);
  }

  private Options<K, V> put(String option, String bytes) {
    words.compute(option, (same, old) -> bytes);
    return this;
  }

  private Options<K, V> list(String test, Collection<? extends V> members) {
    return members == null
        ? this
        : filter(null, test, members.stream().map(codec.values::encode).toList());
  }

  private Options<K, V> filter(String pattern, String test, List<String> operands) {
    filters.add(new Filter(pattern, test, operands));
    return this;
  }
}
