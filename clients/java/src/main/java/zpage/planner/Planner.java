package zpage.planner;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import zpage.Info;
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
    return Plan.attempt(
            () -> {
              Call opened = open(call);
              return plainPage(opened)
                  .map(page -> settings.sealer == null ? page : seal(page, call, opened));
            })
        .map(
            outcome -> {
              if (outcome.error() != null) {
                throw forApplication(outcome.error());
              }
              RawPage page = outcome.value();
              latestWay = page.way();
              return page.cursor() == null && call.has("FOLLOW")
                  ? new RawPage(page.rows(), "0", page.info(), page.way())
                  : page;
            });
  }

  /** Null if no one node can tell when the call has a page. */
  Request waitingRequest(Call call, int seconds) {
    return layout(call).isOneCommand(call) ? open(call).forWaiting(seconds) : null;
  }

  private RuntimeException forApplication(RuntimeException error) {
    // A server that does not know a command quotes its arguments, and so the plain cursor.
    String[] parts = Errors.said(error).split(", with args beginning", 2);
    return error instanceof Refusal || settings.sealer != null && parts.length > 1
        ? nodes.serverError(parts[0])
        : error;
  }

  private Plan<RawPage> plainPage(Call call) {
    Layout layout = layout(call);
    return layout.isOneCommand(call) && call.local().keep() == null
        ? ways.serve(call)
        : Assembly.assemble(call, layout, ways);
  }

  private Layout layout(Call call) {
    return new Layout(call, settings.acrossSlots && nodes.isCluster(), settings.way == Way.NATIVE);
  }

  /** The call with plain cursors. */
  private Call open(Call call) {
    if (settings.sealer == null && !call.local().scope().isEmpty()) {
      throw new IllegalArgumentException(
          "a scope needs secrets, as only a sealed cursor can be bound to it");
    } else if (settings.sealer == null) {
      return call;
    }
    // A sealed cursor has no room for a moment.
    call = call.withFlag("INORDER", call.has("FOLLOW"));
    for (String option : List.of("CURSOR", "BEFORE", "UNTIL")) {
      String text = call.option(option, "");
      if (!Cursor.isBlank(text) && !text.strip().equals("$")) {
        Cursor cursor = settings.sealer.open(text, call.local().scope());
        cursor.checkDirection(call.has("REV"), Sealer::invalid);
        call =
            call.with(
                option,
                new Cursor(
                        cursor.entry(), call.has("REV"), call.has("FOLLOW") ? null : cursor.pin())
                    .encode());
      }
    }
    return call;
  }

  /**
   * A position is sealed once for a page. If it has not moved, it keeps the cursor that was given.
   */
  private RawPage seal(RawPage page, Call call, Call opened) {
    Map<String, String> known = new HashMap<>();
    known.put(opened.option(call.startOption(), ""), call.option(call.startOption(), ""));
    UnaryOperator<String> sealed =
        text ->
            text == null
                ? null
                : known.computeIfAbsent(
                    text,
                    plain ->
                        settings.sealer.seal(Cursor.decode(plain, null), call.local().scope()));
    page.rows().forEach(row -> row.cursor = sealed.apply(row.cursor));
    Info info = page.info();
    if (info != null) {
      info =
          new Info(
              info.total(),
              info.offset(),
              sealed.apply(info.first()),
              sealed.apply(info.last()),
              info.hasPrev(),
              info.hasNext());
    }
    String next = page.cursor();
    // The script can spell a score in another way than we do.
    if (next != null && call.has("FOLLOW")) {
      next = Cursor.decode(next, null).encode();
    }
    return new RawPage(page.rows(), sealed.apply(next), info, page.way());
  }
}
