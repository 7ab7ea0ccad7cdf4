package zpage.planner;

import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import zpage.SnapshotLostException;
import zpage.Way;

/** The copy of a key that a snapshot pages. */
public final class Copy {
  /**
   * One script makes the copy and sets its expiry, so that no crash can leave it there for ever.
   */
  private static final String MAKE =
      """
      local size = redis.call('ZRANGESTORE', KEYS[1], KEYS[2], ARGV[1], ARGV[2], 'BYSCORE')
      redis.call('PEXPIRE', KEYS[1], ARGV[3])
      return {size}\
      """;

  public final String key;
  private final Planner planner;
  private final Request making;
  private final String ttl;
  private volatile long size;

  /** It only names the copy. */
  public Copy(Planner planner, String source, String low, String high, Duration ttl) {
    if (planner.settings.way() == Way.NATIVE) {
      throw new IllegalArgumentException("the native way only reads, so it cannot make a snapshot");
    } else if (ttl.toMillis() < 1 || ttl.toSeconds() > 1e9) {
      throw new IllegalArgumentException(
          "a snapshot's ttl must be from a millisecond to a billion seconds");
    }
    this.planner = planner;
    this.ttl = String.valueOf(ttl.toMillis());
    key = nameBeside(source);
    making = new Request("EVAL", List.of(MAKE, "2", key, source, low, high, this.ttl), key, false);
  }

  /** The number of entries that were copied, once {@link #make} has run. */
  public long size() {
    return size;
  }

  /** Copies the range, and gives its size. */
  public Plan<Long> make() {
    return Plan.askList(making).map(reply -> size = (Long) reply.get(0));
  }

  /** Reads a page of the copy, and renews its expiry. */
  public Plan<RawPage> page(Call call) {
    Call.Local local =
        new Call.Local(call.local().keep(), call.local().scope(), call.local().naming(), true);
    Request renewal = new Request("PEXPIRE", List.of(key, ttl), key, false);
    // Nothing makes the copy again. So if it is there after the page was read, it was there
    // throughout.
    return planner
        .page(new Call(call.keys(), call.options(), call.filters(), call.patterns(), local))
        .then(
            page ->
                size == 0
                    ? Plan.done(page)
                    : Plan.ask(renewal)
                        .map(
                            isThere -> {
                              if (isThere.equals(0L)) {
                                throw new SnapshotLostException();
                              }
                              return page;
                            }));
  }

  /** A failure is ignored, since the copy also expires. */
  public Plan<?> remove() {
    return Plan.send(List.of(new Request("UNLINK", List.of(key), key, false)));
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
