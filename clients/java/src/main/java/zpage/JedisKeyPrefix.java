package zpage;

import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.params.ZRangeParams;

/**
 * Finds the key that a {@code UnifiedJedis} would store. It has no getter for its key prefix. So
 * this lets it begin to build a command, reads the key from that, and breaks off before anything is
 * sent.
 */
final class JedisKeyPrefix extends ZRangeParams {
  private static final RuntimeException BREAK_OFF = new IllegalStateException();

  private byte[] stored;

  private JedisKeyPrefix() {
    super(0, 0);
  }

  static byte[] apply(Object client, byte[] key) {
    JedisKeyPrefix probe = new JedisKeyPrefix();
    try {
      ((UnifiedJedis) client).zrange(key, probe);
    } catch (IllegalStateException error) {
      if (error != BREAK_OFF) {
        throw error;
      }
    }
    return probe.stored;
  }

  /** The key is the last argument so far. */
  @Override
  public void addParams(CommandArguments arguments) {
    arguments.forEach(argument -> stored = argument.getRaw());
    throw BREAK_OFF;
  }
}
