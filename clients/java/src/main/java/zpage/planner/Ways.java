package zpage.planner;

import java.io.IOException;
import java.io.InputStream;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import zpage.InvalidCursorException;
import zpage.Way;

/**
 * Serves a call of one slot in the best way that its node has, and remembers what each node lacks.
 */
final class Ways {
  /** After this a node is asked again, in case it has got the module. */
  private static final Duration RECHECK = Duration.ofMinutes(1);

  /** Each attempt is named for the command that it needs. Redis 6.2 has no EVALSHA_RO. */
  private static final List<String> ANY_WAY =
      List.of("ZPAGE", "ZRANGE", "EVALSHA_RO", "EVALSHA", "ZRANK");

  private static final Map<Way, List<String>> ATTEMPTS =
      Map.of(
          Way.MODULE,
          List.of("ZPAGE"),
          Way.SCRIPT,
          List.of("EVALSHA_RO", "EVALSHA"),
          Way.NATIVE,
          List.of("ZRANK"));

  // These match only at the start of an error, where no user's bytes can be.
  private static final Pattern UNAVAILABLE =
      Pattern.compile(
          "(ERR )?((unknown|unsupported) (\\w+ )?command"
              + "|command( \\S+)? (is )?not (available|allowed|supported))"
              + "|NOPERM (this user|user \\S+) has no permissions to run",
          Pattern.CASE_INSENSITIVE);
  private static final Pattern OLD_SERVER = Pattern.compile("ERR \\w+ needs Redis 7\\.0");

  private static final String SCRIPT;
  private static final String SHA;

  static {
    try (InputStream file = Ways.class.getResourceAsStream("/zpage/zpage.lua")) {
      byte[] script = file.readAllBytes();
      SCRIPT = Bytes.of(script);
      SHA = HexFormat.of().formatHex(MessageDigest.getInstance("SHA-1").digest(script));
    } catch (IOException | GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }

  final Way pinned;
  private final Nodes nodes;
  private final Map<String, Instant> missingUntil = new ConcurrentHashMap<>();
  private final Map<String, Long> scriptSentAt = new ConcurrentHashMap<>();

  Ways(Way pinned, Nodes nodes) {
    this.pinned = pinned;
    this.nodes = nodes;
  }

  Plan<RawPage> serve(Call call) {
    return serveBy(attempts(call), nodes.nodeOf(call.key()), call);
  }

  private List<String> attempts(Call call) {
    String obstacle = NativePage.obstacle(call);
    if (obstacle != null && pinned == Way.NATIVE) {
      throw new IllegalArgumentException("the native way cannot serve " + obstacle);
    }
    // Drivers send the commands that they know as reads to replicas.
    Set<String> unfit =
        call.local().onPrimary()
            ? Set.of("ZRANGE", "ZRANK", "EVALSHA_RO")
            : obstacle != null ? Set.of("ZRANGE", "ZRANK") : Set.of();
    return (pinned == null ? ANY_WAY : ATTEMPTS.get(pinned))
        .stream().filter(name -> !unfit.contains(name)).toList();
  }

  private Plan<RawPage> serveBy(List<String> names, String node, Call call) {
    String name = names.get(0);
    List<String> rest = names.subList(1, names.size());
    Instant until = missingUntil.get(node + " " + name);
    if (!rest.isEmpty() && until != null && Instant.now().isBefore(until)) {
      return serveBy(rest, node, call);
    }
    return Plan.attempt(() -> attempt(name, node, call))
        .then(
            outcome -> {
              if (outcome.error() == null) {
                return outcome.value() == null
                    ? serveBy(rest, node, call)
                    : Plan.done(outcome.value());
              }
              String message = Errors.said(outcome.error());
              boolean isMissing = UNAVAILABLE.matcher(message).lookingAt();
              if (message.startsWith("ERR invalid cursor")) {
                throw new InvalidCursorException(message, outcome.error());
              } else if (isMissing) {
                missingUntil.put(node + " " + name, Instant.now().plus(RECHECK));
              }
              boolean isTooOld = name.equals("ZPAGE") && OLD_SERVER.matcher(message).lookingAt();
              if (rest.isEmpty() || !(isMissing || isTooOld)) {
                throw outcome.error();
              }
              return serveBy(rest, node, call);
            });
  }

  private Plan<RawPage> attempt(String name, String node, Call call) {
    return switch (name) {
      case "ZPAGE" -> byModule(call);
      case "ZRANGE", "ZRANK" -> new NativePage(call).read(name.equals("ZRANK"));
      default -> byScript(name, node, call);
    };
  }

  private Plan<RawPage> byModule(Call call) {
    return Plan.ask(call.forModule()).map(reply -> RawPage.read(reply, call, Way.MODULE));
  }

  private Plan<RawPage> byScript(String name, String node, Call call) {
    long askedAt = System.nanoTime();
    Request bySha = call.forScript(name, SHA);
    return Plan.send(List.of(bySha))
        .then(
            replies -> {
              // Of the calls that share a round, only the first sends the script's text to a node.
              boolean isOnItsWay = scriptSentAt.getOrDefault(node, askedAt - 1) - askedAt >= 0;
              return lacksScript(replies) && isOnItsWay
                  ? Plan.send(List.of(bySha))
                  : Plan.done(replies);
            })
        .then(
            replies -> {
              if (!lacksScript(replies)) {
                return Plan.done(replies);
              }
              scriptSentAt.put(node, System.nanoTime());
              // Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
              return Plan.send(List.of(call.forScript(name.replace("SHA", ""), SCRIPT)));
            })
        .map(replies -> RawPage.read(replies.get(0), call, Way.SCRIPT));
  }

  private static boolean lacksScript(List<Object> replies) {
    return Errors.isReply(replies.get(0), "NOSCRIPT");
  }
}
