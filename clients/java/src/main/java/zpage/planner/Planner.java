package zpage.planner;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import zpage.InvalidCallException;
import zpage.Way;

/**
 * From a call to its page: it opens the call's cursors, picks who serves it, and seals the page's.
 */
public final class Planner {
  /** A pager's settings. The way and the sealer may be null. */
  public record Settings(Way way, boolean acrossSlots, Sealer sealer) {}

  public final Settings settings;
  private final Nodes nodes;
  private final Ways ways;
  private volatile Way latestWay;

  /** It knows nothing yet of what its nodes lack. */
  public Planner(Nodes nodes, Settings settings) {
    if (nodes.sendsOnlyScripts() && settings.way != null && settings.way != Way.SCRIPT) {
      throw new IllegalArgumentException(
          "this driver sends only scripts, so it has no way " + settings.way);
    }
    this.nodes = nodes;
    this.settings = settings;
    ways = new Ways(nodes.sendsOnlyScripts() ? Way.SCRIPT : settings.way, nodes);
    latestWay = settings.way;
  }

  /** The way by which the latest page was read. */
  public Way latestWay() {
    return latestWay;
  }

  /** The plan for a call. */
  public Plan<RawPage> page(Call call) {
    return explained(
        () -> {
          Call opened = open(call);
          return read(opened).map(page -> present(withGap(page, opened), call));
        });
  }

  private static RawPage withGap(RawPage page, Call call) {
    if (!call.has("FOLLOW") || call.has("INORDER") || call.isFromNow()) {
      return page;
    }
    Cursor start = Cursor.decodeOptional(call.text(call.startOption()), null);
    return page.with(
        page.rows(), Cursor.hasGapBetween(start, Cursor.decodeOptional(page.cursor(), null)));
  }

  /** The plan, with the exceptions that an application gets. */
  <T> Plan<T> explained(Supplier<Plan<T>> plan) {
    return Plan.attempt(plan)
        .map(
            outcome -> {
              if (outcome.error() != null) {
                throw explain(outcome.error());
              }
              return outcome.value();
            });
  }

  <T> T explaining(Supplier<T> work) {
    return explained(() -> Plan.done(work.get())).result();
  }

  boolean mayUse(Way way) {
    Way pinned = nodes.sendsOnlyScripts() ? Way.SCRIPT : settings.way;
    return pinned == null || pinned == way;
  }

  RuntimeException explain(RuntimeException error) {
    return Explanation.of(error, nodes, settings.sealer != null);
  }

  /** Returns the call with its sealed cursors opened. */
  Call open(Call call) {
    if (settings.sealer == null && !call.local().scope().isEmpty()) {
      throw new InvalidCallException(
          "a scope needs secrets, as only a sealed cursor can be bound to it", null);
    } else if (settings.sealer == null) {
      return call;
    }
    for (String option : Call.CURSOR_OPTIONS) {
      String text = call.text(option);
      if (!Cursor.isBlank(text) && !Cursor.trimmed(text).equals("$")) {
        Cursor cursor = settings.sealer.open(text, call.local().scope(), listOf(call));
        cursor.checkDirection(option.equals("ASOF") ? null : call.has("REV"), Sealer::invalid);
        call = call.with(option, cursor.encode());
      }
    }
    return call;
  }

  /** Serves a call that has plain cursors. */
  Plan<RawPage> read(Call call) {
    Layout layout = layout(call);
    Plan<RawPage> plan = layout == null ? ways.serve(call) : Assembly.assemble(call, layout, ways);
    return nodes.readsClusterReplicas() ? Replicas.confirmed(plan) : plan;
  }

  boolean isOneCommand(Call call) {
    return layout(call) == null;
  }

  /** The page with the cursors that the application gets. */
  RawPage present(RawPage plain, Call call) {
    latestWay = plain.way();
    RawPage page = settings.sealer == null ? plain : sealed(plain, call);
    return page.cursor() == null && call.has("FOLLOW")
        ? new RawPage(page.rows(), "0", page.info(), page.way())
        : page;
  }

  /** It is null if one command can serve the call. */
  private Layout layout(Call call) {
    boolean hasSlots = settings.acrossSlots && nodes.isCluster();
    boolean hasKeep = call.local().keep() != null;
    boolean isNative =
        settings.acrossSlots
            && settings.way == Way.NATIVE
            && (hasKeep || NativePage.obstacle(call) != null);
    if (!hasSlots && !hasKeep && !isNative && call.local().naming().equals(Naming.AS_STORED)) {
      return null;
    }
    Layout layout = new Layout(call, hasSlots, isNative);
    return layout.isOneCommand(call) ? null : layout;
  }

  /** A position is sealed once for a page. A follower that has not moved keeps its own cursor. */
  private RawPage sealed(RawPage page, Call call) {
    String scope = call.local().scope();
    String given = call.text(call.startOption());
    Function<Cursor, Cursor> place =
        cursor -> new Cursor(cursor.entry(), null, null, cursor.moment(), false, cursor.digest());
    Map<Cursor, String> known = new HashMap<>();
    if (call.has("FOLLOW") && !Cursor.isBlank(given) && !call.isFromNow()) {
      Cursor start = settings.sealer.open(given, scope, listOf(call));
      known.put(place.apply(start), given);
      known.put(new Cursor(start.entry(), null, null, start.moment()), given);
    }
    return page.withCursors(
        text -> {
          Cursor plain = Cursor.decode(text, null);
          return known.computeIfAbsent(
              place.apply(plain), unknown -> settings.sealer.seal(plain, scope, listOf(call)));
        });
  }

  /** The key that a call's sealed cursors belong to. A merge has none, as its keys may change. */
  private static String listOf(Call call) {
    return call.local().scope().isEmpty() && call.keys().stream().allMatch(call.key()::equals)
        ? call.key()
        : null;
  }
}
