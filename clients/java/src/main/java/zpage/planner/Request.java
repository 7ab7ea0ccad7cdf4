package zpage.planner;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * One command.
 *
 * @param key it goes to this key's node
 * @param readOnly whether a replica may serve it
 * @param hasOneKey whether it reads no key but that one, and those whose values it returns
 */
public record Request(
    String name, List<String> args, String key, boolean readOnly, boolean hasOneKey) {
  /** A command on one key. */
  public Request(String name, List<String> args, String key, boolean readOnly) {
    this(name, args, key, readOnly, true);
  }

  Request onPrimary() {
    return new Request(name, args, key, false, hasOneKey);
  }

  static Request read(String name, String key, Object... args) {
    return read(name, key, Arrays.stream(args).map(Object::toString).toList());
  }

  static Request read(String name, String key, List<String> args) {
    return new Request(name, Stream.concat(Stream.of(key), args.stream()).toList(), key, true);
  }

  /** A driver's reply as a plan takes it, with strings for bytes and with a map as a flat list. */
  public static Object reply(Object raw) {
    if (raw instanceof List<?> parts) {
      List<Object> list = new ArrayList<>(parts.size());
      for (Object part : parts) {
        if (part instanceof Map.Entry<?, ?> pair) {
          Collections.addAll(list, reply(pair.getKey()), reply(pair.getValue()));
        } else {
          list.add(reply(part));
        }
      }
      return list;
    }
    return raw instanceof byte[] bytes ? Bytes.of(bytes) : raw;
  }
}
