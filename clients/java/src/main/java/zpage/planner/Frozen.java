package zpage.planner;

import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import zpage.InvalidCallException;
import zpage.Way;

/**
 * A key as it was at one moment: from the server's history where it has one, and else from a copy.
 */
public final class Frozen {
  private final Planner planner;
  private final String key;
  private final String ttl;
  private volatile Range range;
  private volatile long size;

  /** This cursor names the server's snapshot. It is null for a copy. */
  private volatile String name;

  /** This is the key of the copy, if there is one. */
  private volatile String copy;

  /** It reads nothing until {@link #open} has run. */
  public Frozen(Planner planner, String key, Duration ttl) {
    if (planner.settings.way() == Way.NATIVE) {
      throw new InvalidCallException(
          "the native way only reads, so it cannot make a snapshot", null);
    } else if (ttl.toSeconds() > 1e9 || ttl.toMillis() < 1) {
      throw new InvalidCallException(
          "a snapshot's ttl must be from a millisecond to a billion seconds", null);
    }
    this.planner = planner;
    this.key = key;
    this.ttl = String.valueOf(ttl.toMillis());
  }

  /** The number of entries in the snapshot. */
  public long size() {
    return size;
  }

  /** Freezes the scores between these bounds, and gives their number. */
  public Plan<Long> open(String low, String high, boolean mustCopy) {
    return planner.explained(
        () -> {
          range = Range.parse(low, high);
          return mustCopy ? makeCopy() : openInHistory().recover("noHistory", this::makeCopy);
        });
  }

  /** The plan for a call on the key. */
  public Plan<RawPage> page(Call call) {
    return planner.explained(
        () -> {
          Call opened = planner.open(call).onPrimary().with("SNAPSHOT", null).with("ASOF", null);
          Plan<RawPage> reading =
              size == 0
                  ? planner.read(within(opened, Range.NOTHING))
                  : copy == null ? fromHistory(opened) : fromCopy(opened);
          return reading.map(page -> planner.present(page, call));
        });
  }

  /** A failure is ignored, since the copy also expires. */
  public Plan<Object> close() {
    return copy == null ? Plan.done(null) : Plan.send(Request.read("UNLINK", copy).onPrimary());
  }

  private Plan<RawPage> first(String flag, boolean rev) {
    Call call =
        Call.openingSnapshot(List.of(key))
            .with("ASOF", name)
            .withFlag(flag, true)
            .withFlag("REV", rev);
    return planner.read(within(call, range));
  }

  private Plan<Long> openInHistory() {
    return first("WITHINFO", false)
        .map(
            page -> {
              name = page.info().first();
              return size = page.info().total();
            });
  }

  private Plan<Long> makeCopy() {
    copy = nameBeside(key);
    List<String> args =
        List.of(Spec.COPY_SCRIPT, "2", copy, key, range.low().text(), range.high().text(), ttl);
    return Plan.askList(new Request("EVAL", args, copy, false))
        .map(reply -> size = (Long) reply.get(0));
  }

  /** It answers as a copy would: ranks start in the range, and cursors are mere positions. */
  private Plan<RawPage> fromHistory(Call call) {
    return planner
        .read(within(call, range).withFlag("SNAPSHOT", true).with("ASOF", name))
        .map(page -> page.withCursors(text -> Cursor.decode(text, null).withoutMoment().encode()))
        .then(
            page ->
                !call.has("WITHRANKS") || range.equals(Range.ALL)
                    ? Plan.done(page)
                    : first("WITHRANKS", call.has("REV"))
                        .map(
                            first -> {
                              page.rows().forEach(row -> row.rank -= first.rows().get(0).rank);
                              return page;
                            }));
  }

  private Plan<RawPage> fromCopy(Call call) {
    // Nothing makes the copy again. So if it is there after the page was read, it was there
    // throughout.
    return planner
        .read(call.withKeys(List.of(copy)))
        .then(
            page ->
                Plan.ask(Request.read("PEXPIRE", copy, ttl).onPrimary())
                    .map(
                        isThere -> {
                          if (isThere.equals(0L)) {
                            throw Refusal.of(
                                "snapshot lost, its copy expired, was evicted, "
                                    + "or was lost in a failover");
                          }
                          page.rows().forEach(row -> row.keys = List.of(key));
                          return page;
                        }));
  }

  private static Call within(Call call, Range scores) {
    Range both = Range.of(call).within(scores);
    return call.with("MIN", both.low().text()).with("MAX", both.high().text());
  }

  /** A new name in the key's slot. It starts with the key, so that ACL patterns cover it. */
  private static String nameBeside(String key) {
    String stem =
        key
            + ":snapshot:"
            + HexFormat.of().toHexDigits(UUID.randomUUID().getLeastSignificantBits())
            + ":";
    int slot = Slots.of(key);
    return IntStream.iterate(0, number -> number + 1)
        .mapToObj(number -> stem + number)
        .filter(name -> Slots.of(name) == slot)
        .findFirst()
        .orElseThrow();
  }
}
