package zpage;

import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.util.Pool;

/**
 * Makes pagers for Jedis: {@code JedisPager.TEXT.of(client)}. The methods have names of their own
 * where an older Jedis lacks the types of the others.
 */
@SuppressWarnings("deprecation") // Jedis has deprecated the clients that most applications have.
public final class JedisPager<T> {
  /** Keys, members and values are UTF-8. */
  public static final JedisPager<String> TEXT = new JedisPager<>(Serializer.TEXT);

  /** Keys, members and values are bytes. */
  public static final JedisPager<byte[]> BINARY = new JedisPager<>(Serializer.BYTES);

  private final Serializer<T> values;

  private JedisPager(Serializer<T> values) {
    this.values = values;
  }

  /**
   * For a {@code RedisClient}, a {@code JedisPooled}, a cluster's client or another of their kind.
   */
  public Pager<T, T> of(UnifiedJedis client) {
    return pager(client, false);
  }

  /** For a single connection, on which a follower polls. */
  public Pager<T, T> of(Jedis connection) {
    return pager(connection, false);
  }

  /** For a {@code JedisPool} or a {@code JedisSentinelPool}. */
  public Pager<T, T> ofPool(Pool<Jedis> pool) {
    return pager(pool, false);
  }

  /** For a cluster under any version of Jedis. */
  public Pager<T, T> ofCluster(JedisCluster cluster) {
    return pager(cluster, false);
  }

  /** Reads from replicas. The client needs {@code readOnlyForRedisClusterReplicas()}. */
  public Pager<T, T> ofReplicas(RedisClusterClient cluster) {
    return pager(cluster, true);
  }

  /** The same for a {@code JedisCluster}, from Jedis 5.2. */
  public Pager<T, T> ofClusterReplicas(JedisCluster cluster) {
    return pager(cluster, true);
  }

  private Pager<T, T> pager(Object given, boolean readsReplicas) {
    JedisClient client = JedisClient.of(given);
    Serializer<T> keys =
        new Serializer<>(
            "this Jedis client", values.encoder().andThen(client.prefixer()), values.decoder());
    return new Pager<>(
        new JedisTransport(client, readsReplicas), new Codec<>(keys, values, values, values));
  }
}
