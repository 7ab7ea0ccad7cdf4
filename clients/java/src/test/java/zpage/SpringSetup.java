package zpage;

import io.lettuce.core.ReadFrom;
import java.util.List;
import org.springframework.data.redis.connection.RedisClusterConfiguration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisSentinelConfiguration;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;
import org.springframework.data.redis.connection.jedis.JedisClientConfiguration;
import org.springframework.data.redis.connection.jedis.JedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceClientConfiguration;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.serializer.RedisSerializer;
import org.springframework.data.redis.serializer.StringRedisSerializer;

/** Connects with Spring Data Redis. */
final class SpringSetup {
  static Pager<?, ?> connect(Setup setup) {
    var template = new RedisTemplate<String, Object>();
    template.setConnectionFactory(factory(setup));
    template.setDefaultSerializer(
        setup.text() ? RedisSerializer.string() : RedisSerializer.byteArray());
    template.setHashKeySerializer(RedisSerializer.string());
    template.setKeySerializer(
        new StringRedisSerializer() {
          @Override
          public byte[] serialize(String key) {
            return super.serialize(setup.keyPrefix() + key);
          }
        });
    template.afterPropertiesSet();
    return SpringPager.of(template);
  }

  private static RedisConnectionFactory factory(Setup setup) {
    var single = new RedisStandaloneConfiguration(Setup.HOST, setup.port());
    var nodes = new RedisClusterConfiguration(List.of(Setup.HOST + ":" + setup.port()));
    var sentinels =
        new RedisSentinelConfiguration().master("main").sentinel(Setup.HOST, setup.port());
    if (setup.driver().equals("java_spring_jedis")) {
      Setup.LACKS.add("replicas");
      var config = JedisClientConfiguration.builder().usePooling().build();
      var factory =
          setup.cluster()
              ? new JedisConnectionFactory(nodes, config)
              : setup.sentinel()
                  ? new JedisConnectionFactory(sentinels, config)
                  : new JedisConnectionFactory(single, config);
      factory.afterPropertiesSet();
      if (!setup.sentinel() && !canWait(factory)) {
        Setup.LACKS.add("waiting");
      }
      return factory;
    }
    var config =
        LettuceClientConfiguration.builder()
            .clientOptions(LettuceSetup.options(setup))
            .commandTimeout(Setup.TIMEOUT);
    if (setup.replicas()) {
      config.readFrom(ReadFrom.REPLICA_PREFERRED);
    }
    var factory =
        new LettuceConnectionFactory(
            setup.cluster() ? nodes : setup.sentinel() ? sentinels : single, config.build());
    factory.afterPropertiesSet();
    return factory;
  }

  /** That takes a client with pools, and Jedis 4. */
  private static boolean canWait(RedisConnectionFactory factory) {
    try (var connection = factory.getConnection()) {
      return Setup.hasClass("redis.clients.jedis.UnifiedJedis")
          && !connection.getNativeConnection().getClass().getSimpleName().equals("Jedis");
    }
  }
}
