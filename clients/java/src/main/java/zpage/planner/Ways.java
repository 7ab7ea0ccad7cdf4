package zpage.planner;

import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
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

  private static final String SHA = HexFormat.of().formatHex(Bytes.digest("SHA-1", Spec.SCRIPT));

  private static final String HANGS_UP =
      "zpage needs the native way pinned, as this host closes the connection on a command that it"
          + " does not know";

  private final Way pinned;
  private final Nodes nodes;
  private final Map<String, Instant> missingUntil = new ConcurrentHashMap<>();
  private final Map<String, Long> scriptSentAt = new ConcurrentHashMap<>();
  private volatile boolean hasHadAnswer;

  Ways(Way pinned, Nodes nodes) {
    this.pinned = pinned;
    this.nodes = nodes;
  }

  Plan<RawPage> serve(Call call) {
    List<String> names = pinned == null ? ANY_WAY : ATTEMPTS.get(pinned);
    String node = nodes.nodeOf(call.key());
    if (call.has("SNAPSHOT") && !call.has("FOLLOW")) {
      Supplier<Plan<RawPage>> refuse =
          () -> {
            throw Refusal.of("SNAPSHOT needs the module");
          };
      return names.contains("ZPAGE") ? byModule(call).recover("unavailable", refuse) : refuse.get();
    }
    String obstacle = NativePage.obstacle(call);
    if (obstacle != null && pinned == Way.NATIVE) {
      throw Refusal.of("syntax error, the native way cannot serve %s", obstacle);
    } else if (obstacle != null) {
      names =
          names.stream().filter(name -> !name.equals("ZRANGE") && !name.equals("ZRANK")).toList();
    }
    return serveBy(names, node, call);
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
              boolean isMissing = Errors.is("unavailable", outcome.error());
              if (isMissing) {
                missingUntil.put(node + " " + name, Instant.now().plus(RECHECK));
              }
              if (rest.isEmpty() || !(isMissing || Errors.is("oldServer", outcome.error()))) {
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
    return Plan.send(call.forModule())
        .then(reply -> unlessHungUp(reply, call.key()))
        .map(reply -> RawPage.read(reply, call, Way.MODULE));
  }

  private Plan<Object> unlessHungUp(Object reply, String key) {
    if (!Errors.isUnanswered(reply)) {
      hasHadAnswer = true;
    } else if (!hasHadAnswer && pinned == null) {
      return hangsUp(List.of("ZCARD", "ZPAGE", "ZCARD"), key)
          .map(does -> does ? Refusal.of(HANGS_UP) : reply);
    }
    return Plan.done(reply);
  }

  /** Some proxies do. They answer a classic read on either side, which an outage does not. */
  private static Plan<Boolean> hangsUp(List<String> probes, String key) {
    if (probes.isEmpty()) {
      return Plan.done(true);
    }
    return Plan.send(Request.read(probes.get(0), key))
        .then(
            reply ->
                Errors.isUnanswered(reply) == probes.get(0).equals("ZPAGE")
                    ? hangsUp(probes.subList(1, probes.size()), key)
                    : Plan.done(false));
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
              return Plan.send(List.of(call.forScript(name.replace("SHA", ""), Spec.SCRIPT)));
            })
        .map(replies -> RawPage.read(replies.get(0), call, Way.SCRIPT));
  }

  private static boolean lacksScript(List<Object> replies) {
    return Errors.is("noScript", replies.get(0));
  }
}
