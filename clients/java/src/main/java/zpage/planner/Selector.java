package zpage.planner;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Picks the rows of a page: from a cursor, past an offset, around a member, or for a follower. */
record Selector(Call call, Query query, Scan.Source source) {
  /**
   * A lane that runs out of budget goes back to the start of a tie, and then moves on by half of
   * its budget. After this many times it has come as far as one server would.
   */
  private static final int STALLS_OF_A_JUMP = 4;

  /**
   * What was picked.
   *
   * @param rows in the order of the walk
   * @param resume the page's cursor stands here
   * @param end the page ends here, even if it is empty
   */
  record Selection(
      List<Row> rows, Entry resume, Entry end, boolean mayHaveBehind, boolean mayHaveAhead) {
    Selection resumingAt(Entry position) {
      return new Selection(rows, position, end, mayHaveBehind, mayHaveAhead);
    }
  }

  Plan<Selection> select(Window window) {
    if (call.has("AROUND")) {
      return centre(window)
          .then(
              centre ->
                  centre.isEmpty()
                      ? Plan.done(new Selection(centre, null, null, false, true))
                      : around(centre.get(0), window.from(centre.get(0).entry)));
    }
    return call.has("FOLLOW") ? following(window) : ahead(window, query.size());
  }

  private boolean isFiltered() {
    return call.filterCount() > 0 || !source.tests().isEmpty();
  }

  private Plan<Selection> ahead(Window window, int size) {
    if (query.offset() > query.maxScan() && !isFiltered()) {
      throw overBudget("OFFSET");
    }
    int skip = (int) Math.min(query.offset(), Integer.MAX_VALUE / 2);
    Scan scan = new Scan(source, window, skip > 0 ? STALLS_OF_A_JUMP : 1);
    return scan.find(Math.min(skip, query.maxScan()) + size + 1)
        .then(
            done -> {
              List<Row> rows = scan.slice(skip, skip + size);
              if (skip > 0 && rows.size() < size && !scan.hasEnded) {
                throw overBudget("OFFSET");
              }
              boolean hasMore = scan.found.size() > skip + size || !scan.hasEnded;
              return endOf(scan.slice(0, skip + size), skip, window)
                  .map(
                      end ->
                          new Selection(
                              rows,
                              hasMore ? end : null,
                              end,
                              window.start() != null || skip > 0,
                              hasMore || window.until() != null))
                  .then(
                      page ->
                          hasMore && rows.size() < size
                              ? scan.resume().map(page::resumingAt)
                              : Plan.done(page));
            });
  }

  private Plan<Entry> endOf(List<Row> passed, int skip, Window window) {
    Function<List<Row>, Entry> end = rows -> rows.isEmpty() ? window.start() : Row.lastEntry(rows);
    if (passed.size() >= skip || window.until() == null || !call.has("WITHINFO")) {
      return Plan.done(end.apply(passed));
    }
    // The info tells where the offset leads, even if that is past `until`.
    Scan further = new Scan(source, window.withoutUntil(), 1);
    return further
        .find(Math.min(skip, query.maxScan()))
        .map(done -> end.apply(further.slice(0, skip)));
  }

  /** The row of the member of AROUND, if it passes. */
  private Plan<List<Row>> centre(Window window) {
    Call lane =
        window.appliedTo(source.lanes().calls().get(0), 1).with("AROUND", call.text("AROUND"));
    return source
        .lanes()
        .serve()
        .apply(lane)
        .then(
            page -> {
              page.rows().forEach(row -> row.keys = lane.keys());
              return new Scan(source, window, 1).passing(page.rows());
            });
  }

  /** Each side is searched only as far as the page needs. */
  private Plan<Selection> around(Row centre, Window window) {
    int others = query.size() - 1;
    Scan back = new Scan(source, window.reversed(), STALLS_OF_A_JUMP);
    Scan forth = new Scan(source, window, STALLS_OF_A_JUMP);
    return back.find(others / 2)
        .then(
            isKnown -> {
              int wantedAfter = others - Math.min(back.found.size(), others / 2);
              return forth
                  .find(wantedAfter + 1)
                  .map(
                      done -> {
                        checkAround(
                            isKnown && (forth.found.size() >= wantedAfter || forth.hasEnded));
                        return forth.slice(0, wantedAfter);
                      });
            })
        .then(
            after ->
                back.find(others - after.size())
                    .map(
                        isKnown -> {
                          checkAround(isKnown);
                          List<Row> rows =
                              new ArrayList<>(Row.reversed(back.slice(0, others - after.size())));
                          rows.add(centre);
                          rows.addAll(after);
                          boolean hasMore = forth.found.size() > after.size() || !forth.hasEnded;
                          boolean hasBehind =
                              back.found.size() > others - after.size() || !back.hasEnded;
                          return new Selection(
                              rows,
                              hasMore ? Row.lastEntry(rows) : null,
                              Row.lastEntry(rows),
                              hasBehind,
                              hasMore);
                        }));
  }

  /**
   * A follower's page stops at what was the last entry before any lane was read. Otherwise a new
   * entry in a lane that is read late would move the cursor past an earlier one that came just
   * after its own lane was read.
   */
  private Plan<Selection> following(Window window) {
    boolean descending = window.descending();
    Function<Entry, Selection> standingAt =
        at -> new Selection(List.of(), at, at, at != null, false);
    return source
        .lanes()
        .first(new Window(window.range(), null, null, !descending))
        .then(
            last -> {
              if (last != null && call.isFromNow()) {
                return afterAllThatPass(window, last).map(standingAt);
              } else if (last == null || window.isBehind(last)) {
                return Plan.done(standingAt.apply(window.start()));
              }
              Entry caughtUp = isFiltered() ? Gaps.beforeTie(last.score(), descending) : last;
              return ahead(
                      window.within(window.range().startingAt(last.score(), !descending)),
                      query.size())
                  .map(
                      page ->
                          page.resume != null
                              ? page
                              : page.resumingAt(Gaps.furthest(descending, page.end, caughtUp)));
            });
  }

  /**
   * What $ stands for. It lies in the last tie, so that new entries of that tie can come after it.
   */
  private Plan<Entry> afterAllThatPass(Window window, Entry last) {
    boolean descending = window.descending();
    if (!isFiltered() || last.member().isEmpty()) {
      return Plan.done(last);
    }
    Range tie = window.range().startingAt(last.score(), descending);
    return ahead(new Window(tie, Gaps.beforeTie(last.score(), !descending), null, !descending), 1)
        .map(page -> page.rows.isEmpty() ? page.resume : page.end)
        .map(
            inside ->
                inside != null && inside.score() == last.score()
                    ? inside
                    : Gaps.beforeTie(last.score(), descending));
  }

  private void checkAround(boolean isWithinBudget) {
    if (!isWithinBudget) {
      throw overBudget("AROUND");
    }
  }

  private Refusal overBudget(String option) {
    return Refusal.of(
        "%s needs more than MAXSCAN (%d) allows, raise that or page with a cursor",
        option, query.maxScan());
  }
}
