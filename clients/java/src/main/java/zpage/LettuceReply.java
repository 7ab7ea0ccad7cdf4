package zpage;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.output.CommandOutput;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import zpage.planner.Bytes;

/** Takes any reply as a plan does, with a map as a flat list. */
final class LettuceReply extends CommandOutput<byte[], byte[], Object> {
  private record Unfinished(List<Object> list, int length) {}

  private final Deque<Unfinished> open = new ArrayDeque<>();

  LettuceReply() {
    super(ByteArrayCodec.INSTANCE, null);
  }

  @Override
  public void multi(int length) {
    List<Object> list = new ArrayList<>();
    add(list);
    if (length > 0) {
      open.push(new Unfinished(list, length));
    }
  }

  @Override
  public void set(ByteBuffer bytes) {
    add(bytes == null ? null : Bytes.of(Serializer.remaining(bytes)));
  }

  @Override
  public void set(long integer) {
    add(integer);
  }

  @Override
  public void set(double number) {
    add(number);
  }

  private void add(Object value) {
    Unfinished innermost = open.peek();
    if (innermost == null) {
      output = value;
    } else if (innermost.list.add(value) && innermost.list.size() == innermost.length) {
      open.pop();
    }
  }
}
