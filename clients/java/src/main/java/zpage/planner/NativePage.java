package zpage.planner;

import java.util.List;
import java.util.Set;
import java.util.function.Function;
import zpage.Way;

/**
 * A plain page from classic reads, which cost a server far less than the script does.
 *
 * <p>One ZRANGE from the cursor's score also returns the part of the cursor's tie that was already
 * seen, so it reads a few rows to spare and drops those. In a longer tie the page is found by rank
 * instead. Ranks shift under writes, so a listing is used only if it shows by itself that it covers
 * the page.
 */
final class NativePage {
  private static final Set<String> PLAIN_OPTIONS =
      Set.of("CURSOR", "BEFORE", "UNTIL", "COUNT", "REV", "MIN", "MAX", "PIN", "WITHSCORES");
  private static final int SPARE_ROWS = 10;
  private static final int MOST_SEARCHES = 12;
  private static final int MAX_PAGE_BYTES = Spec.LIMITS.maxPageBytes();

  private final String key;
  private final Query query;
  private final int wanted;
  private final boolean needsPin;
  private final boolean onPrimary;
  private Window window;
  private Double pin;

  NativePage(Call call) {
    key = call.key();
    onPrimary = call.local().onPrimary();
    query = Query.of(call);
    wanted = query.size() + 1;
    window = query.window();
    pin = query.pin();
    needsPin = call.has("PIN") && pin == null;
  }

  /** What keeps a call from being plain, or null. */
  static String obstacle(Call call) {
    for (String option : call.options().keySet()) {
      if (!PLAIN_OPTIONS.contains(option)) {
        return option;
      }
    }
    if (!call.filters().isEmpty()) {
      return call.filters().get(0).words().get(0);
    }
    return !call.patterns().isEmpty() ? "GET" : call.keys().size() > 1 ? "several keys" : null;
  }

  /** Null if the cursor is deep in a tie, and it may not search that. */
  Plan<RawPage> read(boolean maySearch) {
    int length = wanted + (window.start() == null ? 0 : SPARE_ROWS);
    Request listing = byScore(window, length);
    List<Request> round =
        needsPin
            ? List.of(byScore(new Window(window.range(), null, null, true), 1), listing)
            : List.of(listing);
    return Plan.askAll(round)
        .then(
            replies -> {
              if (needsPin) {
                List<Entry> highest = entries(replies.get(0));
                if (highest.isEmpty()) {
                  return Plan.done(page(highest));
                }
                pin = highest.get(0).score();
                window = window.within(window.range().upTo(pin));
              }
              List<Entry> found = firstEntries(entries(replies.get(replies.size() - 1)), length);
              if (found != null) {
                return Plan.done(page(found));
              }
              return maySearch ? search(0).map(this::page) : Plan.done(null);
            });
  }

  private RawPage page(List<Entry> entries) {
    List<Row> rows = entries.stream().limit(query.size()).map(Row::new).toList();
    if (rows.stream().mapToLong(row -> row.entry.member().length()).sum() > MAX_PAGE_BYTES) {
      throw Refusal.of(
          "the memory for this page exceeds zpage.max-page-bytes (%d)", MAX_PAGE_BYTES);
    }
    String cursor =
        entries.size() > rows.size()
            ? new Cursor(entries.get(rows.size() - 1), query.rev(), pin, null).encode()
            : null;
    return new RawPage(query.inDisplayOrder(rows), cursor, null, Way.NATIVE);
  }

  private Request request(String name, Object... args) {
    Request request = Request.read(name, key, args);
    return onPrimary ? request.onPrimary() : request;
  }

  private Request byScore(Window window, int length) {
    Range range =
        window.start() == null
            ? window.range()
            : window.range().startingAt(window.start().score(), window.descending());
    if (window.until() != null) {
      range = range.startingAt(window.until().score(), !window.descending());
    }
    String low = range.low().text();
    String high = range.high().text();
    return window.descending()
        ? request("ZRANGE", high, low, "REV", "BYSCORE", "LIMIT", 0, length, "WITHSCORES")
        : request("ZRANGE", low, high, "BYSCORE", "LIMIT", 0, length, "WITHSCORES");
  }

  private static List<Entry> entries(Object reply) {
    return RawPage.grouped(reply, 2)
        .map(pair -> new Entry(Scores.read(pair.get(1)), (String) pair.get(0)))
        .toList();
  }

  /** The window's first entries, from a listing that starts no later. Null if it ends too soon. */
  private List<Entry> firstEntries(List<Entry> listing, int asked) {
    List<Entry> entries =
        listing.stream()
            .filter(entry -> !window.isBehind(entry) && !window.isBeyond(entry))
            .toList();
    boolean isEnough =
        entries.size() >= wanted
            || listing.size() < asked
            || window.isBeyond(listing.get(listing.size() - 1));
    return isEnough ? entries : null;
  }

  /**
   * Bisects the cursor's tie by rank. Where writes move the tie meanwhile, it reads more widely.
   */
  private Plan<List<Entry>> search(int attempt) {
    if (attempt == MOST_SEARCHES) {
      throw Refusal.of(
          "the cursor's tie changes too fast to be searched with classic reads, so try again");
    }
    Entry start =
        window.start() == null ? new Entry(window.range().high().score(), "") : window.start();
    Function<Boolean, Request> count =
        isExclusive -> {
          String end = new Range.Bound(start.score(), isExclusive).text();
          return window.descending()
              ? request("ZCOUNT", end, "inf")
              : request("ZCOUNT", "-inf", end);
        };
    Request rank = request(window.descending() ? "ZREVRANK" : "ZRANK", start.member());
    return Plan.askAll(List.of(count.apply(true), count.apply(false), rank))
        .then(
            replies -> {
              long low = (Long) replies.get(0);
              long high = (Long) replies.get(1);
              long guess =
                  replies.get(2) instanceof Long at && low <= at && at <= high
                      ? at
                      : (low + high) / 2;
              return bisect(attempt, low, high, guess);
            });
  }

  private Plan<List<Entry>> bisect(int attempt, long low, long high, long guess) {
    if (low > high) {
      return search(attempt + 1);
    }
    int margin = SPARE_ROWS << attempt;
    int length = wanted + 2 * margin;
    long first = Math.max(guess - margin, 0);
    Request byRank =
        window.descending()
            ? request("ZRANGE", first, first + length - 1, "REV", "WITHSCORES")
            : request("ZRANGE", first, first + length - 1, "WITHSCORES");
    return Plan.ask(byRank)
        .map(NativePage::entries)
        .then(
            listing -> {
              long behind = listing.stream().filter(window::isBehind).count();
              if (first > 0 && behind == 0) {
                return bisect(attempt, low, first, (low + first) / 2);
              }
              List<Entry> found = firstEntries(listing, length);
              long later = Math.max(guess + 1, first + behind);
              return found == null
                  ? bisect(attempt, later, high, (later + high) / 2)
                  : Plan.done(found);
            });
  }
}
