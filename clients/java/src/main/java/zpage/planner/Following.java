package zpage.planner;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Supplier;
import zpage.InvalidCallException;
import zpage.Way;

/** A walk without an end, which also gives the entries that land behind it. */
public final class Following extends Reader<RawPage> {
  private static final Step<RawPage> GO_ON = new Step<>(null, false);

  /** A follower's own options. The backlog may be null. */
  public record Settings(Integer backlog, Duration lookBack, Duration poll) {}

  private final Call given;
  private final LookBack lookBack;
  private final Trail trail;

  /** These steps come before the next page is read. */
  private final Deque<Supplier<Plan<Step<RawPage>>>> steps = new ArrayDeque<>();

  private Integer backlog;
  private Way way;
  private boolean hasStarted;
  private boolean hasGap;

  /** It refuses a call that could never see a new entry. */
  public Following(Planner planner, Call asked, Settings settings) {
    super(planner);
    check(asked, settings);
    backlog = settings.backlog;
    given = backlog == null ? asked : asked.with(asked.has("REV") ? "BEFORE" : "CURSOR", "0");
    start(
        planner
            .explaining(() -> planner.open(given))
            .withFlag("WITHSCORES", given.has("WITHSCORES") || !given.has("INORDER")));
    lookBack = new LookBack(planner::read, call, settings.lookBack, settings.poll.multipliedBy(2));
    trail = new Trail(call.isDescending());
  }

  @Override
  public Plan<Step<RawPage>> next(Hint hint) {
    if (!steps.isEmpty()) {
      return steps.remove().get();
    }
    lookBack.hear(hint);
    return place().then(done -> read());
  }

  @Override
  public Request waitingRequest() {
    return way == Way.MODULE && planner.isOneCommand(call) ? call.forWaiting(WAIT_SECONDS) : null;
  }

  @Override
  public boolean owesTurn() {
    return lookBack.owesLook();
  }

  @Override
  public void recover(RuntimeException error) {
    super.recover(error);
    steps.clear();
  }

  private static void check(Call call, Settings settings) {
    String fault = null;
    if (call.isFromNow() && call.isDescending()) {
      fault = "this follower faces the past: use before(\"$\") with rev, and cursor(\"$\") without";
    } else if (settings.lookBack.isNegative()) {
      fault = "lookBack cannot be negative";
    } else if (settings.backlog != null && settings.backlog < 0) {
      fault = "backlog must be a whole number from 0 up, got " + settings.backlog;
    } else if (settings.backlog != null && call.has(call.startOption())) {
      fault = "backlog says where to start, so it cannot be used with cursor or before";
    }
    if (fault != null) {
      throw new InvalidCallException(fault, null);
    }
  }

  private Plan<Void> place() {
    if (hasStarted) {
      return Plan.done(null);
    }
    Plan<Boolean> placing = Plan.done(false);
    if (backlog != null) {
      Call newest =
          call.with("FOLLOW", null)
              .with("WITHINFO", null)
              .withFlag("WITHSCORES", true)
              .with("CURSOR", null)
              .with("BEFORE", call.has("REV") ? null : "0");
      placing = cursorBefore(backlog, newest).map(this::moveTo);
    } else if (call.isFromNow()) {
      placing = planner.read(call).map(page -> moveTo(page.cursor()));
    }
    return placing
        .then(
            done -> {
              backlog = null;
              Cursor first = position();
              return first == null || call.has("INORDER")
                  ? Plan.<Void>done(null)
                  : lookBack.start(first.entry()).andDo(rows -> trail.start(first, rows));
            })
        .andDo(done -> hasStarted = true);
  }

  /** The cursor of the entry before that many of the newest, if there is one. */
  private Plan<String> cursorBefore(int entries, Call newest) {
    return newest == null
        ? Plan.done(null)
        : planner
            .read(newest)
            .then(
                page -> {
                  List<Row> rows = call.has("REV") ? page.rows() : Row.reversed(page.rows());
                  return rows.size() > entries
                      ? Plan.done(
                          new Cursor(rows.get(entries).entry, call.has("REV"), null, null).encode())
                      : cursorBefore(entries - rows.size(), newest.next(page.cursor()));
                });
  }

  private Plan<Step<RawPage>> read() {
    Cursor from = position();
    return planner
        .read(call)
        .map(
            page -> {
              boolean hasMoved = moveTo(page.cursor());
              Cursor at = call.has("INORDER") ? null : position();
              if (at == null) {
                steps.add(() -> Plan.done(page.rows().isEmpty() ? GO_ON : present(page)));
              } else {
                addSteps(page, from, at, !hasMoved);
              }
              way = page.way();
              steps.add(() -> Plan.done(new Step<>(null, !hasMoved)));
              return GO_ON;
            });
  }

  /** Plans the pages of a follower that looks back, which has just read its own. */
  private void addSteps(RawPage own, Cursor from, Cursor at, boolean isCaughtUp) {
    boolean isLost = Cursor.hasGapBetween(from, at);
    boolean hasHistory = from != null && from.moment() != null && !isLost;
    List<Row> repeats =
        new ArrayList<>(
            trail.repeatsBefore(own.rows(), hasHistory, own.rows().size() >= pageSize()));
    hasGap |= isLost || !repeats.isEmpty();
    RawPage page = own.with(lookBack.takeIn(own.rows(), at.moment() != null && !hasHistory), false);
    steps.add(() -> Plan.done(latePage(repeats, page, from)));
    if (lookBack.hasGap()) {
      // The page must not be held back, and the next look meets any error again.
      steps.add(() -> Plan.attempt(() -> lookBack.look(at, isCaughtUp)).map(outcome -> GO_ON));
    }
    // The server's moment would pass over what the follower has yet to deliver by itself.
    steps.add(() -> Plan.done(handOut(page, !lookBack.hasGap() && lookBack.late.isEmpty())));
    steps.add(() -> lookBack.look(at, isCaughtUp).map(done -> latePage(lookBack.late, page, at)));
  }

  /** A late entry does not move the follower, so all its cursors have the follower's place. */
  private Step<RawPage> latePage(List<Row> late, RawPage own, Cursor place) {
    if (late.isEmpty()) {
      return GO_ON;
    }
    List<Row> taken = late.subList(0, Math.min(pageSize(), late.size()));
    List<Row> rows = call.has("BEFORE") ? Row.reversed(taken) : List.copyOf(taken);
    taken.clear();
    String text = place.encode();
    rows.forEach(row -> row.cursor = call.has("WITHCURSORS") ? text : null);
    steps.addFirst(() -> Plan.done(latePage(late, own, place)));
    return handOut(own.with(rows, false).withCursors(other -> text), false);
  }

  private Step<RawPage> handOut(RawPage page, boolean keepsMoment) {
    if (page.rows().isEmpty()) {
      return GO_ON;
    }
    RawPage told = page.with(page.rows(), hasGap);
    hasGap = false;
    return present(trail.handOut(told, call.has("BEFORE"), keepsMoment));
  }

  private Step<RawPage> present(RawPage page) {
    return new Step<>(planner.present(page, given), false);
  }

  private int pageSize() {
    return Integer.parseInt(call.option("COUNT", String.valueOf(Spec.LIMITS.defaultCount())));
  }

  private Cursor position() {
    return Cursor.decodeOptional(call.text(call.startOption()), call.has("REV"));
  }

  private boolean moveTo(String cursor) {
    Call moved = call.next(cursor == null ? "0" : cursor);
    call = moved == null ? call : moved;
    return moved != null;
  }
}
