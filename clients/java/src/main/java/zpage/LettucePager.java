package zpage;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.StatefulRedisConnectionImpl;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.ClusterReadOnlyCommands;
import io.lettuce.core.codec.RedisCodec;
import io.lettuce.core.protocol.RedisCommand;

/** Makes pagers for Lettuce. Keys, members and values go through the connection's codec. */
public final class LettucePager {
  private LettucePager() {}

  /** For a connection to a server or a cluster. A follower polls, since all threads share it. */
  public static <K, V> Pager<K, V> of(StatefulConnection<K, V> connection) {
    return of(connection, null);
  }

  /**
   * The same, but followers are told of writes, on connections that come from {@code client}.
   */
  public static <K, V> Pager<K, V> of(
      StatefulConnection<K, V> connection, AbstractRedisClient client) {
    RedisCodec<K, V> codec;
    try {
      codec =
          connection instanceof StatefulRedisConnectionImpl<K, V> single
              ? single.getCodec()
              : connection.getCodec();
    } catch (NoSuchMethodError tooOld) {
      throw new IllegalArgumentException(
          "this version of Lettuce does not show a connection's codec: use of(connection, client,"
              + " codec)",
          tooOld);
    }
    return of(connection, client, codec);
  }

  /** The same for any version of Lettuce, with the connection's codec. The client may be null. */
  public static <K, V> Pager<K, V> of(
      StatefulConnection<K, V> connection, AbstractRedisClient client, RedisCodec<K, V> codec) {
    String name = codec.getClass().getName();
    Serializer<K> keys = Serializer.ofBuffers(name, codec::encodeKey, codec::decodeKey);
    Serializer<V> values = Serializer.ofBuffers(name, codec::encodeValue, codec::decodeValue);
    return new Pager<>(
        new LettuceTransport(connection, client), new Codec<>(keys, values, keys, values));
  }

  /**
   * Whether a command is one of Lettuce's reads or of a pager's. Lettuce applies {@code ReadFrom}
   * to the module's commands only with {@code
   * ClientOptions.builder().readOnlyCommands(LettucePager::isRead)}.
   */
  public static boolean isRead(RedisCommand<?, ?, ?> command) {
    return command.getType() instanceof LettuceTransport.Keyword keyword
        ? keyword.isRead()
        : ClusterReadOnlyCommands.asPredicate().isReadOnly(command);
  }
}
