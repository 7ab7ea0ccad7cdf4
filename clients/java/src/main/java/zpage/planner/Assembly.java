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
  private static final int BATCH_ROWS = 1000;

  private final Call call;
  private final Layout layout;
  private final Ways ways;
  private final Query query;
  private final Lookups lookups;
  private final Predicate<Row> keep;
  private final int mostRows;
  private final int mostListed;

  /** No lane reads these GET patterns, so the pager must. */
  private final List<String> patterns;

  private final Set<Way> used = EnumSet.noneOf(Way.class);
  private Range range;
  private Double pin;

  private Assembly(Call call, Layout layout, Ways ways, boolean isFrugal) {
    this.call = call;
    this.layout = layout;
    this.ways = ways;
    query = Query.of(call);
    lookups = new Lookups(this::serve, call.local().naming());
    keep = call.local().keep();
    mostRows = isFrugal ? query.size() : Math.max(query.size(), BATCH_ROWS);
    mostListed = isFrugal || layout.isNative ? -1 : query.maxScan() / layout.keys.size();
    patterns = layout.servesValues(call) ? List.of() : call.patterns();
    range = query.window().range();
    pin = query.pin();
    Layout.checkLimits(call);
    patterns.forEach(pattern -> Lookups.checkPattern("GET", pattern));
    if (call.has("SNAPSHOT") && layout.isSplit()) {
      throw Refusal.of("SNAPSHOT needs all the paged keys in one slot");
    }
  }

  /** If a server's limits refuse the batches or the lists that save rounds, it does without. */
  static Plan<RawPage> assemble(Call call, Layout layout, Ways ways) {
    return new Assembly(call, layout, ways, false)
        .page()
        .recover("overLimit", () -> new Assembly(call, layout, ways, true).page());
  }

  private Plan<RawPage> page() {
    return Plan.together(
            call.filters(),
            filter ->
                layout.isServed(filter) ? Plan.done(filter) : lookups.prepare(filter, mostListed))
        .map(filters -> call.withLookups(filters, patterns.isEmpty() ? call.patterns() : List.of()))
        .then(
            prepared ->
                layout.isOneCommand(prepared)
                    ? serve(prepared)
                        .then(page -> lookups.addValues(patterns, page.rows()).map(rows -> page))
                    : fixSnapshot(prepared).then(this::merged));
  }

  private Plan<RawPage> serve(Call lane) {
    return ways.serve(lane)
        .map(
            page -> {
              used.add(page.way());
              return page;
            });
  }

  /** ASOF makes all reads use one snapshot. Empty keys give no name for it, and need none. */
  private Plan<Call> fixSnapshot(Call prepared) {
    if (!call.has("SNAPSHOT") || query.snapshot() != null) {
      return Plan.done(prepared.with("ASOF", query.snapshot()));
    }
    return serve(Call.openingSnapshot(call.keys()).withFlag("WITHCURSORS", true))
        .map(
            page -> {
              range = page.rows().isEmpty() ? Range.NOTHING : range;
              return prepared.with(
                  "ASOF", page.rows().isEmpty() ? null : page.rows().get(0).cursor);
            });
  }

  private Plan<RawPage> merged(Call prepared) {
    // A long list is not worth sending to every lane.
    Predicate<Filter> isLong =
        filter ->
            layout.isSplit()
                && filter.hasList()
                && Set.copyOf(filter.operands()).size() > mostListed;
    List<Filter> sent = prepared.filters().stream().filter(isLong.negate()).toList();
    Lanes lanes =
        new Lanes(
            layout.laneCalls(prepared.withLookups(sent, prepared.patterns())),
            this::serve,
            mostRows);
    List<Filter> own =
        prepared.filters().stream().filter(isLong.or(filter -> !layout.isServed(filter))).toList();
    return applyDue()
        .then(done -> applyPin(lanes))
        .then(
            done -> {
              Selector selector = new Selector(prepared, query, source(lanes, own));
              Window window = query.window().within(range);
              return selector
                  .select(window)
                  .then(
                      page ->
                          lookups
                              .addValues(keep == null ? patterns : List.of(), page.rows())
                              .then(rows -> finish(selector, window, page)));
            });
  }

  private Scan.Source source(Lanes lanes, List<Filter> own) {
    List<Scan.Test> tests = new ArrayList<>(own.stream().map(lookups::testOf).toList());
    int budget = query.maxScan();
    if (call.has("DISTINCT") && layout.isSplit()) {
      tests.add(rows -> Lookups.testDistinct(layout.keys, range, query.rev(), rows));
      // An entry is then looked up in each key, and counts that often, as it does in the module.
      budget = Math.max(budget / layout.keys.size(), 1);
    }
    if (keep != null) {
      tests.add(
          rows ->
              lookups
                  .addValues(patterns, rows)
                  .map(filled -> filled.stream().map(this::inKeyOrder).filter(keep).toList()));
    }
    return new Scan.Source(lanes, tests, budget);
  }

  /** DUE and PIN must be the same for all lanes. */
  private Plan<Void> applyDue() {
    if (!call.has("DUE")) {
      return Plan.done(null);
    }
    long lag = Query.wholeNumber(call, "LAG");
    return Plan.askList(new Request("TIME", List.of(), call.key(), false))
        .map(now -> Scores.read(now.get(0)) * 1e6 + Scores.read(now.get(1)) - lag * 1e3)
        .andDo(micros -> range = range.upTo(micros / UNIT_MICROSECONDS.get(call.text("DUE"))));
  }

  private Plan<Void> applyPin(Lanes lanes) {
    if (!call.has("PIN") || pin != null) {
      return Plan.done(null);
    }
    return lanes
        .first(new Window(range, null, null, true))
        .andDo(
            highest -> {
              pin = highest == null ? null : highest.score();
              range = range.upTo(pin);
            });
  }

  private Row inKeyOrder(Row row) {
    if (row.keys.size() > 1) {
      row.keys = layout.keys.stream().filter(new HashSet<>(row.keys)::contains).toList();
    }
    return row;
  }

  private Plan<RawPage> finish(Selector selector, Window window, Selector.Selection page) {
    String moment =
        selector.call().has("ASOF")
            ? Cursor.decode(selector.call().text("ASOF"), null).moment()
            : null;
    Function<Entry, String> encode =
        entry -> entry == null ? null : new Cursor(entry, query.rev(), pin, moment).encode();
    List<Row> rows = query.inDisplayOrder(page.rows());
    rows.forEach(
        row -> inKeyOrder(row).cursor = call.has("WITHCURSORS") ? encode.apply(row.entry) : null);
    IntFunction<String> cursorAt = at -> rows.isEmpty() ? null : encode.apply(rows.get(at).entry);
    Plan<Info> counting =
        call.has("WITHINFO")
            ? new Counts(selector, window, page)
                .info(cursorAt.apply(0), cursorAt.apply(rows.size() - 1))
            : Plan.done(null);
    Way way =
        Stream.of(Way.SCRIPT, Way.NATIVE).filter(used::contains).findFirst().orElse(Way.MODULE);
    return counting.map(info -> new RawPage(rows, encode.apply(page.resume()), info, way));
  }
}
