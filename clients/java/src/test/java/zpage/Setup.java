package zpage;

import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.function.BiFunction;

/**
 * Connects as the first line of the exchange says. Each driver has a class, since old versions lack
 * much.
 */
record Setup(
    String driver,
    int port,
    int protocol,
    boolean cluster,
    boolean sentinel,
    boolean replicas,
    boolean text,
    String keyPrefix,
    String way,
    boolean acrossSlots,
    String[] secrets) {
  static final String HOST = "127.0.0.1";
  static final Duration TIMEOUT = Duration.ofSeconds(5);

  /** The settings that this version of the driver does not have. */
  static final Set<String> LACKS = new HashSet<>();

  /** Makes the driver's own read of 20 entries of a key from a score, for the benchmark. */
  static BiFunction<Object, Double, Runnable> zrange;

  Pager<?, ?> connect() {
    Pager<?, ?> pager =
        switch (driver) {
          case "java_jedis" -> JedisSetup.connect(this);
          case "java_lettuce", "java_lettuce_reactor" -> LettuceSetup.connect(this);
          case "java_redisson" -> RedissonSetup.connect(this);
          default -> SpringSetup.connect(this);
        };
    pager = pager.pinned(way == null ? null : Way.valueOf(way.toUpperCase(Locale.ROOT)));
    pager = acrossSlots ? pager.acrossSlots() : pager;
    return secrets == null ? pager : pager.sealed(Secrets.of(secrets));
  }

  /** Whether a step could be linked. If not, these settings are lacking. */
  static boolean has(Runnable step, String... settings) {
    try {
      step.run();
      return true;
    } catch (LinkageError tooOld) {
      Collections.addAll(LACKS, settings);
      return false;
    }
  }

  static boolean hasClass(String name) {
    return Setup.class.getResource("/" + name.replace('.', '/') + ".class") != null;
  }
}
