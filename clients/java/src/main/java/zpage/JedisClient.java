package zpage;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import redis.clients.jedis.Connection;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.JedisPooled;
import redis.clients.jedis.JedisSentineled;
import redis.clients.jedis.Pipeline;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.UnifiedJedis;
import redis.clients.jedis.commands.ProtocolCommand;
import redis.clients.jedis.util.Pool;
import zpage.planner.Bytes;
import zpage.planner.Request;

/**
 * The public entry points of any client from Jedis 3.8 to 8. Each version lacks some of the classes
 * that are named here. So a client is told by the names of its classes, and only the code for its
 * own kind is ever linked.
 *
 * @param sender sends one command, and follows a cluster's redirections
 * @param pipeliner sends several to the one server. It is null for a cluster, and where there is no
 *     way
 * @param pools gives the pools by their nodes' addresses, or the one pool under the empty string
 * @param prefixer gives a key as the client stores it
 */
@SuppressWarnings("deprecation") // Jedis has deprecated the clients that most applications have.
record JedisClient(
    Sender sender,
    Pipeliner pipeliner,
    Supplier<Map<String, ? extends Pool<?>>> pools,
    UnaryOperator<byte[]> prefixer,
    boolean isCluster) {
  interface Sender {
    Object send(byte[] key, ProtocolCommand name, byte[][] args);
  }

  interface Pipeliner extends Function<List<Request>, List<Object>> {}

  static JedisClient of(Object client) {
    Set<String> kinds =
        Stream.<Class<?>>iterate(client.getClass(), Objects::nonNull, Class::getSuperclass)
            .map(Class::getSimpleName)
            .collect(Collectors.toSet());
    if (client instanceof Jedis jedis) {
      return new JedisClient(
          (key, name, args) -> jedis.sendCommand(name, args),
          round -> pipeline(jedis.pipelined(), round),
          Map::of,
          key -> key,
          false);
    } else if (client instanceof Pool<?> pool) {
      return new JedisClient(
          (key, name, args) -> borrowing(pool, jedis -> jedis.sendCommand(name, args)),
          pipeliner(pool),
          () -> Map.of("", pool),
          key -> key,
          false);
    } else if (!kinds.contains("UnifiedJedis")) {
      Sender sender = (key, name, args) -> ((JedisCluster) client).sendCommand(key, name, args);
      return new JedisClient(
          sender, null, () -> ((JedisCluster) client).getClusterNodes(), key -> key, true);
    }
    Sender sender = (key, name, args) -> ((UnifiedJedis) client).sendCommand(key, name, args);
    UnaryOperator<byte[]> prefixer = key -> JedisKeyPrefix.apply(client, key);
    if (kinds.contains("JedisCluster")) {
      return new JedisClient(
          sender, null, () -> ((JedisCluster) client).getClusterNodes(), prefixer, true);
    } else if (kinds.contains("RedisClusterClient")) {
      return new JedisClient(
          sender, null, () -> ((RedisClusterClient) client).getClusterNodes(), prefixer, true);
    }
    Pool<?> pool =
        kinds.contains("JedisPooled")
            ? ((JedisPooled) client).getPool()
            : kinds.contains("RedisClient") ? ((RedisClient) client).getPool() : null;
    if (pool != null) {
      return new JedisClient(sender, pipeliner(pool), () -> Map.of("", pool), prefixer, false);
    }
    Pipeliner pipeliner = null;
    if (kinds.contains("JedisSentineled")) {
      pipeliner = round -> pipeline(((JedisSentineled) client).pipelined(), round);
    } else if (kinds.contains("RedisSentinelClient")) {
      pipeliner = round -> pipeline(((RedisSentinelClient) client).pipelined(), round);
    }
    return new JedisClient(sender, pipeliner, Map::of, prefixer, false);
  }

  static Pipeliner pipeliner(Pool<?> pool) {
    return round -> borrowing(pool, jedis -> pipeline(jedis.pipelined(), round));
  }

  /** A pool holds a Jedis or a bare connection, depending on its version. */
  static Jedis asJedis(Object pooled) {
    return pooled instanceof Jedis jedis ? jedis : new Jedis((Connection) pooled);
  }

  static ProtocolCommand name(Request request) {
    return () -> Bytes.array(request.name());
  }

  static byte[][] args(Request request) {
    return request.args().stream().map(Bytes::array).toArray(byte[][]::new);
  }

  private static <T> T borrowing(Pool<?> pool, Function<Jedis, T> use) {
    try (Jedis jedis = asJedis(pool.getResource())) {
      return use.apply(jedis);
    }
  }

  static List<Object> pipeline(Pipeline pipeline, List<Request> round) {
    try (pipeline) {
      round.forEach(request -> pipeline.sendCommand(name(request), args(request)));
      return pipeline.syncAndReturnAll();
    }
  }
}
