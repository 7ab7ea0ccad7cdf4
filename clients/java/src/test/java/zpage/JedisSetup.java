package zpage;

import java.util.Collections;
import java.util.Set;
import redis.clients.jedis.ConnectionPoolConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisCluster;
import redis.clients.jedis.JedisPool;
import redis.clients.jedis.JedisPooled;
import redis.clients.jedis.JedisSentinelPool;
import redis.clients.jedis.JedisSentineled;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.RedisProtocol;
import redis.clients.jedis.RedisSentinelClient;
import redis.clients.jedis.util.PrefixedKeyArgumentPreProcessor;

/** Connects with the client that an application on this version of Jedis would have. */
@SuppressWarnings("deprecation")
final class JedisSetup {
  static Pager<?, ?> connect(Setup setup) {
    JedisPager<?> pagers = setup.text() ? JedisPager.TEXT : JedisPager.BINARY;
    if (Setup.hasClass("redis.clients.jedis.RedisClient")) {
      return Newest.connect(setup, pagers);
    }
    Collections.addAll(Setup.LACKS, "keyPrefix", "replicas");
    if (Setup.hasClass("redis.clients.jedis.UnifiedJedis")) {
      return Unified.connect(setup, pagers);
    }
    Setup.LACKS.add("waiting");
    return Oldest.connect(setup, pagers);
  }

  private static DefaultJedisClientConfig.Builder config(Setup setup) {
    return DefaultJedisClientConfig.builder()
        .protocol(setup.protocol() == 3 ? RedisProtocol.RESP3 : RedisProtocol.RESP2);
  }

  private static final class Oldest {
    static Pager<?, ?> connect(Setup setup, JedisPager<?> pagers) {
      if (setup.cluster()) {
        return pagers.ofCluster(new JedisCluster(new HostAndPort(Setup.HOST, setup.port())));
      }
      return pagers.ofPool(
          setup.sentinel()
              ? new JedisSentinelPool("main", Set.of(Setup.HOST + ":" + setup.port()))
              : new JedisPool(Setup.HOST, setup.port()));
    }
  }

  private static final class Unified {
    static Pager<?, ?> connect(Setup setup, JedisPager<?> pagers) {
      var address = new HostAndPort(Setup.HOST, setup.port());
      var config = config(setup).build();
      if (setup.cluster()) {
        return pagers.of(new JedisCluster(Set.of(address), config));
      }
      return pagers.of(
          setup.sentinel()
              ? new JedisSentineled("main", config, Set.of(address), config)
              : new JedisPooled(address, config));
    }
  }

  private static final class Newest {
    static Pager<?, ?> connect(Setup setup, JedisPager<?> pagers) {
      var address = new HostAndPort(Setup.HOST, setup.port());
      var config = config(setup);
      var pool = new ConnectionPoolConfig();
      pool.setMaxTotal(1);
      var prefixer =
          setup.keyPrefix().isEmpty()
              ? null
              : new PrefixedKeyArgumentPreProcessor(setup.keyPrefix());
      if (setup.sentinel()) {
        return pagers.of(
            RedisSentinelClient.builder().masterName("main").sentinels(Set.of(address)).build());
      } else if (!setup.cluster()) {
        return pagers.of(
            RedisClient.builder()
                .hostAndPort(address)
                .clientConfig(config.build())
                .poolConfig(pool)
                .keyPreProcessor(prefixer)
                .build());
      }
      var client =
          RedisClusterClient.builder()
              .nodes(Set.of(address))
              .clientConfig(
                  (setup.replicas() ? config.readOnlyForRedisClusterReplicas() : config).build())
              .poolConfig(pool)
              .keyPreProcessor(prefixer)
              .build();
      return setup.replicas() ? pagers.ofReplicas(client) : pagers.of(client);
    }
  }
}
