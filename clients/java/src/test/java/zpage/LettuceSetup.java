package zpage;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.ClientOptions;
import io.lettuce.core.Limit;
import io.lettuce.core.Range;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.protocol.ProtocolVersion;
import java.nio.ByteBuffer;
import java.time.Duration;

/** Connects with Lettuce. */
final class LettuceSetup {
  static Pager<?, ?> connect(Setup setup) {
    // Lettuce also encodes a hash's fields as keys. Those of the cases have no colon, and get no
    // prefix.
    RedisCodec<String, String> keys =
        new StringCodec(UTF_8) {
          @Override
          public ByteBuffer encodeKey(String key) {
            return super.encodeKey(key.contains(":") ? setup.keyPrefix() + key : key);
          }
        };
    return setup.text()
        ? connect(setup, RedisCodec.of(keys, StringCodec.UTF8))
        : connect(setup, RedisCodec.of(keys, ByteArrayCodec.INSTANCE));
  }

  @SuppressWarnings("deprecation") // Lettuce 6 has no other ZRANGE by score.
  private static <V> Pager<String, V> connect(Setup setup, RedisCodec<String, V> codec) {
    var address =
        setup.sentinel()
            ? RedisURI.Builder.sentinel(Setup.HOST, setup.port(), "main")
            : RedisURI.Builder.redis(Setup.HOST, setup.port());
    RedisURI uri = address.withTimeout(Setup.TIMEOUT).build();
    if (!setup.cluster()) {
      var client = RedisClient.create(uri);
      client.setOptions(options(setup));
      var connection = client.connect(codec);
      Setup.zrange =
          (key, score) ->
              () ->
                  connection
                      .sync()
                      .zrangebyscoreWithScores(
                          (String) key,
                          Range.from(Range.Boundary.including(score), Range.Boundary.unbounded()),
                          Limit.from(20));
      return LettucePager.of(connection, client);
    }
    var client = RedisClusterClient.create(uri);
    client.setOptions((ClusterClientOptions) options(setup));
    var connection = client.connect(codec);
    connection.setReadFrom(setup.replicas() ? ReadFrom.REPLICA_PREFERRED : ReadFrom.UPSTREAM);
    return LettucePager.of(connection, client, codec);
  }

  static ClientOptions options(Setup setup) {
    var refresh =
        ClusterTopologyRefreshOptions.builder()
            .enablePeriodicRefresh(Duration.ofSeconds(2))
            .build();
    var options =
        setup.cluster()
            ? ClusterClientOptions.builder().topologyRefreshOptions(refresh)
            : ClientOptions.builder();
    Setup.has(() -> options.readOnlyCommands(LettucePager::isRead), "replicas");
    return options
        .protocolVersion(setup.protocol() == 3 ? ProtocolVersion.RESP3 : ProtocolVersion.RESP2)
        .build();
  }
}
