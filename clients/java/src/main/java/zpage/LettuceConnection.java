package zpage;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisChannelHandler;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisConnectionStateListener;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.api.push.PushMessage;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import io.lettuce.core.pubsub.StatefulRedisPubSubConnection;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import zpage.planner.Bytes;
import zpage.planner.Request;

/**
 * A connection of Lettuce to one node. Lettuce would reconnect it unseen, and without its tracking.
 *
 * @param owner in a cluster, the connection through which this one was made
 */
record LettuceConnection(
    AbstractRedisClient client,
    StatefulConnection<?, ?> owner,
    StatefulRedisPubSubConnection<byte[], byte[]> own,
    Runnable onLoss)
    implements Transport.NodeConnection, RedisConnectionStateListener {
  static LettuceConnection open(AbstractRedisClient client, String nodeId, Runnable onLoss) {
    LettuceConnection connection;
    if (client instanceof RedisClusterClient cluster) {
      var owner = cluster.connectPubSub(ByteArrayCodec.INSTANCE);
      try {
        connection = new LettuceConnection(client, owner, owner.getConnection(nodeId), onLoss);
      } catch (RuntimeException error) {
        owner.closeAsync();
        throw error;
      }
    } else {
      var own = ((RedisClient) client).connectPubSub(ByteArrayCodec.INSTANCE);
      connection = new LettuceConnection(client, own, own, onLoss);
    }
    connection.own.setTimeout(Transport.PATIENCE);
    client.addListener(connection);
    return connection;
  }

  @Override
  public List<Object> send(List<Request> round) {
    return new LettuceTransport(own, null).send(round);
  }

  /** A notice is a message in RESP2, and a push in RESP3. */
  @Override
  public void subscribe(String channel, Consumer<List<String>> hear) {
    own.addListener(
        new RedisPubSubAdapter<>() {
          @Override
          public void message(byte[] from, byte[] key) {
            hear.accept(key == null ? null : List.of(Bytes.of(key)));
          }
        });
    own.addListener(
        (PushMessage push) -> {
          if (push.getType().equals("invalidate")) {
            hear.accept(
                push.getContent().get(1) instanceof List<?> keys
                    ? keys.stream().map(LettuceConnection::keyOf).toList()
                    : null);
          }
        });
    own.sync().subscribe(Bytes.array(channel));
  }

  @Override
  public void close() {
    client.removeListener(this);
    owner.closeAsync();
  }

  @Override
  public void onRedisDisconnected(RedisChannelHandler<?, ?> connection) {
    if (connection == own) {
      onLoss.run();
    }
  }

  @Override
  public void onRedisExceptionCaught(RedisChannelHandler<?, ?> connection, Throwable cause) {
    onRedisDisconnected(connection);
  }

  private static String keyOf(Object buffer) {
    return Bytes.of(Serializer.remaining((ByteBuffer) buffer));
  }
}
