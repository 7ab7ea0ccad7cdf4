package zpage;

import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import redis.clients.jedis.util.JedisClusterCRC16;
import zpage.planner.Bytes;
import zpage.planner.Request;

/**
 * Which nodes serve each slot. Jedis does not show its own table, so this is read from the cluster.
 */
record JedisSlots(NavigableMap<Long, List<String>> nodesFromSlot) {
  static final JedisSlots UNKNOWN = new JedisSlots(new TreeMap<>());

  static Request request(String key) {
    return new Request("CLUSTER", List.of("SLOTS"), key, false);
  }

  static JedisSlots read(List<?> reply) {
    NavigableMap<Long, List<String>> table = new TreeMap<>();
    for (Object each : reply) {
      List<?> range = (List<?>) each;
      List<String> nodes =
          range.stream()
              .skip(2)
              .map(node -> ((List<?>) node).get(0) + ":" + ((List<?>) node).get(1))
              .toList();
      table.put((Long) range.get(0), nodes);
    }
    return new JedisSlots(table);
  }

  /** The node's address, or the empty string. */
  String nodeOf(String key, boolean prefersReplica) {
    long slot = JedisClusterCRC16.getSlot(Bytes.array(key));
    Map.Entry<Long, List<String>> range = nodesFromSlot.floorEntry(slot);
    List<String> nodes = range == null ? List.of("") : range.getValue();
    return nodes.get(
        prefersReplica && nodes.size() > 1
            ? 1 + ThreadLocalRandom.current().nextInt(nodes.size() - 1)
            : 0);
  }
}
