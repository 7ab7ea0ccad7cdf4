package zpage;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.redisson.api.RedissonClient;
import org.redisson.client.handler.State;
import org.redisson.client.protocol.Decoder;
import org.redisson.client.protocol.Encoder;
import org.redisson.config.NameMapper;

/**
 * Makes pagers for Redisson 4. It can send no module's command, so the script serves every page.
 */
public final class RedissonPager {
  private RedissonPager() {}

  /** Members and values go through the client's codec, and keys through its name mapper. */
  public static <V> Pager<String, V> of(RedissonClient client) {
    return of(client, client.getConfig().getCodec());
  }

  /** The same for sorted sets that were written with this codec. */
  public static <V> Pager<String, V> of(
      RedissonClient client, org.redisson.client.codec.Codec codec) {
    String name = codec.getClass().getName();
    NameMapper mapper = client.getConfig().getNameMapper();
    Serializer<String> keys =
        new Serializer<>(mapper.getClass().getName(), key -> mapper.map(key).getBytes(UTF_8), null);
    return new Pager<>(
        new RedissonTransport(client),
        new Codec<>(
            keys,
            serializer(name, codec.getValueEncoder(), codec.getValueDecoder()),
            serializer(name, codec.getMapKeyEncoder(), codec.getMapKeyDecoder()),
            serializer(name, codec.getMapValueEncoder(), codec.getMapValueDecoder())));
  }

  @SuppressWarnings("unchecked")
  private static <T> Serializer<T> serializer(
      String name, Encoder encoder, Decoder<Object> decoder) {
    return new Serializer<>(
        name,
        value -> {
          try {
            ByteBuf encoded = encoder.encode(value);
            byte[] bytes = ByteBufUtil.getBytes(encoded);
            encoded.release();
            return bytes;
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        },
        bytes -> {
          try {
            return (T) decoder.decode(Unpooled.wrappedBuffer(bytes), new State());
          } catch (IOException error) {
            throw new UncheckedIOException(error);
          }
        });
  }
}
