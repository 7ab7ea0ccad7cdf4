package zpage;

import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.core.ReactiveRedisTemplate;
import org.springframework.data.redis.core.RedisTemplate;
import org.springframework.data.redis.serializer.RedisSerializationContext;
import org.springframework.data.redis.serializer.RedisSerializer;

/** Makes pagers for Spring Data Redis, on Lettuce or Jedis. */
public final class SpringPager {
  private SpringPager() {}

  /**
   * Keys, members and values go through the template's serializers. Calls run at once, outside any
   * transaction or pipeline of the template.
   */
  public static <K, V> Pager<K, V> of(RedisTemplate<K, V> template) {
    Codec<K, V> codec =
        new Codec<>(
            serializer(template.getKeySerializer()),
            serializer(template.getValueSerializer()),
            serializer(template.getHashKeySerializer()),
            serializer(template.getHashValueSerializer()));
    return new Pager<>(new SpringTransport(template.getRequiredConnectionFactory()), codec);
  }

  /** The same for a reactive template, whose pager goes to {@link ReactivePager#of}. */
  public static <K, V> Pager<K, V> ofReactive(ReactiveRedisTemplate<K, V> template) {
    RedisSerializationContext<K, V> context = template.getSerializationContext();
    Codec<K, V> codec =
        new Codec<>(
            serializer(context.getKeySerializationPair()),
            serializer(context.getValueSerializationPair()),
            serializer(context.getHashKeySerializationPair()),
            serializer(context.getHashValueSerializationPair()));
    return new Pager<>(
        new SpringTransport((RedisConnectionFactory) template.getConnectionFactory()), codec);
  }

  /** A template without a serializer works on bytes. */
  @SuppressWarnings("unchecked")
  private static <T> Serializer<T> serializer(RedisSerializer<?> given) {
    RedisSerializer<T> serializer =
        (RedisSerializer<T>) (given == null ? RedisSerializer.byteArray() : given);
    return new Serializer<>(
        serializer.getClass().getName(), serializer::serialize, serializer::deserialize);
  }

  private static <T> Serializer<T> serializer(RedisSerializationContext.SerializationPair<T> pair) {
    return Serializer.ofBuffers(
        "the serializer of this reactive template", pair::write, pair::read);
  }
}
