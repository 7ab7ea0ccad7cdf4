package zpage.planner;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import zpage.Info;
import zpage.Way;

/**
 * A page that no single command can give: one across slots, or one with a filter or a pattern that
 * only the application's process can apply.
 *
 * <p>It is put together from many reads, between which others write. It is still exact for every
 * entry that stays, since each read starts from a position in the order and never from a rank.
 */
final class Assembly {
  private static final Map<String, Double> UNIT_MICROSECONDS =
      Map.of("S", 1e6, "MS", 1e3, "US", 1.0);

  /** A command may ask for this many rows even if the page is smaller. */
  private static final int BATCH_ROWS = 100;

  /** A page's rows in the order of the walk, and the entry after which the walk goes on. */
  private record Cut(List<Row> rows, Entry edge, boolean hasMore) {}

  private final Call call;
  private final Layout layout;
  private final Ways ways;
  private final Query query;
  private final Lookups lookups;
  private final Predicate<Row> keep;

  /** These are the patterns of GET that no lane reads. */
  private final List<String> patterns;

  private final Set<Way> used = EnumSet.noneOf(Way.class);
  private final List<Scan.Test> tests = new ArrayList<>();
  private Lanes lanes;
  private Window window;
  private Double pin;
  private long toSkip;
  private Counts counts;

  private Assembly(Call call, Layout layout, Ways ways) {
    this.call = call;
    this.layout = layout;
    this.ways = ways;
    query = Query.of(call);
    lookups = new Lookups(this::serve, call.local().naming());
    keep = call.local().keep();
    patterns = layout.servesValues(call) ? List.of() : call.patterns();
    window = query.window();
    pin = query.pin();
    toSkip = query.offset();
  }

  /** If a server's limits refuse the batches or the lists that save rounds, it does without. */
  static Plan<RawPage> assemble(Call call, Layout layout, Ways ways) {
    return Plan.attempt(() -> new Assembly(call, layout, ways).page(false))
        .then(
            outcome ->
                outcome.error() != null && Errors.said(outcome.error()).contains("zpage.max-")
                    ? new Assembly(call, layout, ways).page(true)
                    : Plan.done(outcome.orThrow()));
  }

  private Plan<RawPage> page(boolean isFrugal) {
    Layout.checkLimits(call);
    patterns.forEach(pattern -> Lookups.checkPattern("GET", pattern));
    int mostRows = isFrugal ? query.size() : Math.max(query.size(), BATCH_ROWS);
    boolean mayList = !isFrugal && ways.pinned != Way.NATIVE;
    int mostListed = mayList ? query.maxScan() / layout.keys.size() : -1;
    return Plan.together(
            call.filters(),
            filter ->
                layout.isServed(filter) ? Plan.done(filter) : lookups.prepare(filter, mostListed))
        .map(filters -> call.withLookups(filters, patterns.isEmpty() ? call.patterns() : List.of()))
        .then(
            prepared -> {
              if (layout.isOneCommand(prepared) && keep == null) {
                return serve(prepared)
                    .then(page -> lookups.addValues(patterns, page.rows()).map(rows -> page));
              }
              lanes = new Lanes(layout.laneCalls(prepared), this::serve, mostRows);
              addTests(prepared.filters());
              return applyDue()
                  .then(done -> applyPin())
                  .then(done -> call.has("AROUND") ? around() : cut());
            });
  }

  private Plan<RawPage> serve(Call lane) {
    return ways.serve(lane)
        .map(
            page -> {
              used.add(page.way());
              return page;
            });
  }

  private void addTests(List<Filter> filters) {
    filters.stream()
        .filter(filter -> !layout.isServed(filter))
        .forEach(filter -> tests.add(rows -> lookups.test(filter, rows)));
    if (call.has("DISTINCT") && lanes.calls().size() > 1) {
      tests.add(rows -> Lookups.testDistinct(layout.keys, window.range(), query.rev(), rows));
    }
    if (keep != null) {
      tests.add(
          rows ->
              lookups
                  .addValues(patterns, rows)
                  .map(filled -> filled.stream().map(this::inKeyOrder).filter(keep).toList()));
    }
  }

  /** DUE and PIN must be the same for all lanes. */
  private Plan<?> applyDue() {
    if (!call.has("DUE") && call.has("LAG")) {
      throw Refusal.of("syntax error, LAG needs DUE");
    } else if (!call.has("DUE")) {
      return Plan.done(null);
    }
    long lag = Query.wholeNumber("LAG", call.option("LAG", "0"));
    return Plan.askList(new Request("TIME", List.of(), call.key(), false))
        .map(now -> Scores.read(now.get(0)) * 1e6 + Scores.read(now.get(1)) - lag * 1e3)
        .map(micros -> endRangeAt(micros / UNIT_MICROSECONDS.get(call.option("DUE", null))));
  }

  private Plan<?> applyPin() {
    if (!call.has("PIN") || pin != null) {
      return Plan.done(null);
    }
    return lanes
        .first(window.range(), true, null)
        .map(highest -> endRangeAt(pin = highest == null ? null : highest.score()));
  }

  private Window endRangeAt(Double score) {
    return window = window.within(window.range().upTo(score));
  }

  private Plan<RawPage> around() {
    return count()
        .then(
            all -> {
              if (!all.areKnown) {
                throw overBudget("AROUND");
              } else if (all.centre < 0) {
                return Plan.done(finish(new Cut(List.of(), null, false)));
              }
              toSkip =
                  Math.max(
                      0, Math.min(all.centre - (query.size() - 1) / 2, all.total - query.size()));
              return cut();
            });
  }

  private Plan<RawPage> cut() {
    Plan<Cut> taking =
        call.has("FOLLOW")
            ? lanes.last(window, call.option("PREFIX", null)).then(this::takeThrough)
            : skip().then(done -> countForInfo()).then(done -> take(window));
    return taking.then(
        cut ->
            lookups
                .addValues(keep == null ? patterns : List.of(), cut.rows)
                .map(rows -> finish(cut)));
  }

  private Scan scan(Window part, int spare) {
    // With DISTINCT an entry counts once for each key, as it does in the module.
    int budget = query.maxScan() / (call.has("DISTINCT") ? layout.keys.size() : 1);
    return new Scan(lanes, tests, part, Math.max(budget, 1) + spare);
  }

  private Plan<Cut> take(Window part) {
    Scan scan = scan(part, 0);
    int size = query.size();
    return scan.take(size + 1)
        .map(
            rows ->
                rows.size() > size
                    ? new Cut(rows.subList(0, size), rows.get(size - 1).entry, true)
                    : new Cut(
                        rows,
                        scan.hasEnded ? null : scan.window.start(),
                        !scan.hasEnded || part.until() != null));
  }

  /**
   * A follower's page, which stops at what was the last entry before any lane was read. Otherwise a
   * new entry in a lane that is read late would move the cursor past an earlier one that came just
   * after its own lane was read.
   */
  private Plan<Cut> takeThrough(Entry last) {
    window = call.isFromNow() ? window.from(last) : window;
    if (last == null || window.isBehind(last)) {
      return countForInfo().map(done -> new Cut(List.of(), window.start(), false));
    }
    Window part = window.within(window.range().startingAt(last.score(), !window.descending()));
    return countForInfo()
        .then(done -> take(part))
        .map(
            cut -> {
              Entry taken = cut.rows.isEmpty() ? last : cut.rows.get(cut.rows.size() - 1).entry;
              return cut.edge != null
                  ? cut
                  : new Cut(
                      cut.rows, last.precedes(taken, window.descending()) ? taken : last, false);
            });
  }

  private Plan<?> skip() {
    Scan scan = scan(window.withoutUntil(), 1);
    Supplier<Plan<?>> step =
        () ->
            scan.step((int) Math.min(toSkip, lanes.mostRows()))
                .map(
                    rows -> {
                      int passed = (int) Math.min(toSkip, rows.size());
                      window = passed == 0 ? window : window.from(rows.get(passed - 1).entry);
                      return toSkip -= passed;
                    });
    return Plan.repeatWhile(() -> toSkip > 0 && toSkip <= query.maxScan() && scan.canGoOn(), step)
        .map(
            ended -> {
              if (toSkip > 0 && !scan.hasEnded) {
                throw overBudget("OFFSET");
              }
              return null;
            });
  }

  private Plan<?> countForInfo() {
    return call.has("WITHINFO") ? count() : Plan.done(null);
  }

  private Plan<Counts> count() {
    return lanes
        .infos(window)
        .then(
            infos -> {
              counts = new Counts(call, infos);
              counts.areKnown &= tests.isEmpty() || counts.total <= query.maxScan();
              return counts.areKnown && !tests.isEmpty()
                  ? counts.recount(
                      scan(window.from(null).withoutUntil(), 1), lanes.mostRows(), window)
                  : Plan.done(counts);
            });
  }

  private Refusal overBudget(String option) {
    return Refusal.of(
        "%s needs more than MAXSCAN (%d) allows, raise that or page with a cursor",
        option, query.maxScan());
  }

  private Row inKeyOrder(Row row) {
    if (row.keys.size() > 1) {
      row.keys = layout.keys.stream().filter(new HashSet<>(row.keys)::contains).toList();
    }
    return row;
  }

  private RawPage finish(Cut cut) {
    Function<Entry, String> encode =
        entry -> entry == null ? null : new Cursor(entry, query.rev(), pin).encode();
    List<Row> rows = query.inDisplayOrder(cut.rows);
    rows.forEach(
        row -> inKeyOrder(row).cursor = call.has("WITHCURSORS") ? encode.apply(row.entry) : null);
    IntFunction<String> cursorAt = at -> rows.isEmpty() ? null : encode.apply(rows.get(at).entry);
    Info info =
        call.has("WITHINFO")
            ? counts.info(
                rows,
                query.isBackward(),
                cut.hasMore,
                cursorAt.apply(0),
                cursorAt.apply(rows.size() - 1))
            : null;
    Way way =
        Stream.of(Way.SCRIPT, Way.NATIVE).filter(used::contains).findFirst().orElse(Way.MODULE);
    return new RawPage(rows, encode.apply(cut.edge), info, way);
  }
}
