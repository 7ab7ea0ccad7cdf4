package zpage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.function.Function;
import zpage.planner.Bytes;

/**
 * How a driver stores one kind of thing.
 *
 * @param name that of the application's codec or serializer, for errors
 */
record Serializer<T>(String name, Function<T, byte[]> encoder, Function<byte[], T> decoder) {
  static final Serializer<byte[]> BYTES = new Serializer<>("bytes", bytes -> bytes, bytes -> bytes);
  static final Serializer<String> TEXT =
      new Serializer<>("UTF-8", text -> text.getBytes(UTF_8), bytes -> new String(bytes, UTF_8));

  static <T> Serializer<T> ofBuffers(
      String name, Function<T, ByteBuffer> encoder, Function<ByteBuffer, T> decoder) {
    return new Serializer<>(
        name, encoder.andThen(Serializer::remaining), decoder.compose(ByteBuffer::wrap));
  }

  static byte[] remaining(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return bytes;
  }

  @SuppressWarnings("unchecked")
  String encode(Object value) {
    return Bytes.of(encoder.apply((T) value));
  }

  T decode(String bytes) {
    return bytes == null ? null : decoder.apply(Bytes.array(bytes));
  }

  /**
   * What it makes of a sample. One that takes no such type is assumed to store the sample's text.
   */
  String probe(Object sample) {
    try {
      return encode(sample);
    } catch (RuntimeException otherType) {
      return Bytes.ofText(sample.toString());
    }
  }

  /** Whether it stores the sample as something other than its text, as JSON does with a string. */
  boolean wraps(Object sample) {
    return !probe(sample).equals(sample.toString());
  }

  InvalidCallException refusal(String what, String advice) {
    return new InvalidCallException(
        what + " cannot be tested on what " + name + " stores: " + advice, null);
  }
}
