package zpage.planner;

import java.util.ArrayList;
import java.util.List;
import zpage.InvalidCallException;
import zpage.Way;

/** Lists a range and then gives each change to it. Where those are lost, it lists again. */
public final class Changes extends Reader<Changes.Rows> {
  /** A page of changes in bytes. */
  public record Rows(List<Change> changes, String cursor, boolean reset, boolean caughtUp) {}

  /** The score is null if the member is no longer in the range. */
  public record Change(String member, Double score, List<String> values) {}

  private final Sealer sealer;
  private boolean hasCaughtUp;

  /** It refuses a call that one command of the module cannot serve. */
  public Changes(Planner planner, Call given) {
    super(planner);
    sealer = planner.settings.sealer();
    start(planner.explaining(() -> open(given)).withFlag("WITHINFO", true));
  }

  @Override
  public Plan<Step<Rows>> next(Hint hint) {
    return Plan.send(ofChanges(call.forModule())).map(this::take);
  }

  @Override
  public Request waitingRequest() {
    return ofChanges(call.forWaiting(WAIT_SECONDS));
  }

  private Call open(Call given) {
    if (!planner.mayUse(Way.MODULE)) {
      throw needsModule();
    } else if (given.keys().size() > 1 || !planner.isOneCommand(given)) {
      throw new InvalidCallException(
          "changes takes one key, and neither keep nor patterns that only the pager can fill in",
          null);
    } else if (sealer == null) {
      return planner.open(given);
    }
    String start = given.text("CURSOR");
    return Cursor.isBlank(start) || given.startsAtDollar()
        ? given
        : given.with("CURSOR", sealer.openChanges(start, given.local().scope()));
  }

  private Step<Rows> take(Object reply) {
    if (Errors.is("unavailable", reply)) {
      throw needsModule();
    } else if (Errors.is("historyLost", reply)) {
      call = call.with("CURSOR", "0");
    }
    List<?> parts = (List<?>) Plan.success(reply);
    String plain = (String) parts.get(0);
    List<Change> changes = ((List<?>) parts.get(1)).stream().map(Changes::change).toList();
    boolean reset = Cursor.isBlank(call.text("CURSOR"));
    boolean caughtUp = ((List<?>) parts.get(2)).get(1).equals(0L);
    call = call.with("CURSOR", plain);
    if (changes.isEmpty() && !reset && (hasCaughtUp || !caughtUp)) {
      return new Step<>(null, caughtUp);
    }
    hasCaughtUp = caughtUp;
    String cursor = sealer == null ? plain : sealer.sealChanges(plain, call.local().scope());
    return new Step<>(new Rows(changes, cursor, reset, caughtUp), caughtUp);
  }

  private static Change change(Object row) {
    List<?> fields = (List<?>) row;
    return new Change(
        (String) fields.get(0),
        fields.get(1) == null ? null : Scores.read(fields.get(1)),
        RawPage.strings(fields.subList(2, fields.size())));
  }

  private static Refusal needsModule() {
    return Refusal.of("CHANGES needs the module");
  }

  private static Request ofChanges(Request request) {
    List<String> args = new ArrayList<>(request.args());
    args.add("CHANGES");
    return new Request(request.name(), args, request.key(), false);
  }
}
