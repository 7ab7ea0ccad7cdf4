package zpage;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.pool2.impl.GenericObjectPool;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;
import redis.clients.jedis.util.Pool;
import zpage.planner.Bytes;
import zpage.planner.Errors;
import zpage.planner.Request;

/** Sends rounds over Jedis. */
final class JedisTransport implements Transport {
  private final JedisClient client;
  private final boolean readsReplicas;
  private volatile JedisSlots slots;

  JedisTransport(JedisClient client, boolean readsReplicas) {
    this.client = client;
    this.readsReplicas = readsReplicas;
  }

  /** Callers can have this without linking any class of Jedis. */
  static Transport of(Object client) {
    return new JedisTransport(JedisClient.of(client), false);
  }

  @Override
  public boolean isCluster() {
    return client.isCluster();
  }

  @Override
  public boolean readsClusterReplicas() {
    return readsReplicas;
  }

  @Override
  public String nodeOf(String key) {
    return nodeOf(key, false);
  }

  private String nodeOf(String key, boolean prefersReplica) {
    if (isCluster() && slots == null) {
      readSlots(key);
    }
    return isCluster() ? slots.nodeOf(key, prefersReplica) : "";
  }

  @Override
  public RuntimeException serverError(String message) {
    return new JedisDataException(message);
  }

  @Override
  public List<Object> send(List<Request> round) {
    if (round.size() == 1 && !readsReplicas) {
      return Collections.singletonList(sendOne(round.get(0)));
    } else if (!isCluster()) {
      return client.pipeliner() == null
          ? round.stream().map(this::sendOne).toList()
          : pipeline(client.pipeliner(), round);
    }
    Map<String, List<Integer>> byNode =
        IntStream.range(0, round.size())
            .boxed()
            .collect(
                Collectors.groupingBy(
                    at -> nodeOf(round.get(at).key(), readsReplicas && round.get(at).readOnly())));
    Object[] replies = new Object[round.size()];
    // Jedis blocks, so a round reaches several nodes at once only from several threads.
    Executor executor = byNode.size() == 1 ? Runnable::run : THREADS;
    List<CompletableFuture<Void>> sending = new ArrayList<>();
    byNode.forEach(
        (node, indexes) ->
            sending.add(
                CompletableFuture.runAsync(
                    () -> {
                      Iterator<Object> answered =
                          sendToNode(node, indexes.stream().map(round::get).toList()).iterator();
                      indexes.forEach(at -> replies[at] = answered.next());
                    },
                    executor)));
    sending.forEach(CompletableFuture::join);
    return Arrays.asList(replies);
  }

  @Override
  public DedicatedConnection open(String key) {
    return openToNode(key, () -> {});
  }

  @Override
  public void refreshSlots(String key) {
    readSlots(key);
  }

  @Override
  public JedisConnection openToNode(String key, Runnable onLoss) {
    if (isCluster()) {
      readSlots(key);
    }
    // A pool shows its factory from Jedis 4. A connection from there takes none of the pool's
    // places.
    Object pool = client.pools().get().get(nodeOf(key));
    if (!(pool instanceof GenericObjectPool<?> withFactory)) {
      return null;
    }
    Jedis own;
    try {
      own = JedisClient.asJedis(withFactory.getFactory().makeObject().getObject());
    } catch (Exception error) {
      throw new JedisConnectionException(error);
    }
    own.getConnection().setSoTimeout((int) PATIENCE.toMillis());
    return new JedisConnection(own, onLoss);
  }

  private List<Object> sendToNode(String node, List<Request> requests) {
    Pool<?> pool = client.pools().get().get(node);
    List<Object> replies =
        new ArrayList<>(
            pool == null
                ? Collections.nCopies(
                    requests.size(), new JedisConnectionException("no pool for " + node))
                : pipeline(JedisClient.pipeliner(pool), requests));
    // Only the cluster's own client follows a redirection, or gets past a node that is down.
    Object resent = null;
    Request rerouted = null;
    for (int at = 0; at < replies.size(); at++) {
      if (mayPass(replies.get(at))) {
        // Once that has failed too, the other requests are not left to time out.
        resent = mayPass(resent) ? resent : sendOne(rerouted = requests.get(at));
        replies.set(at, resent);
      }
    }
    if (rerouted != null && !mayPass(resent)) {
      readSlots(rerouted.key());
    }
    return replies;
  }

  private static boolean mayPass(Object reply) {
    return reply instanceof Throwable error && Errors.isTransient(error);
  }

  private void readSlots(String key) {
    slots =
        sendOne(JedisSlots.request(key)) instanceof List<?> reply
            ? JedisSlots.read(reply)
            : Objects.requireNonNullElse(slots, JedisSlots.UNKNOWN);
  }

  private Object sendOne(Request request) {
    try {
      return Request.reply(
          client
              .sender()
              .send(
                  Bytes.array(request.key()),
                  JedisClient.name(request),
                  JedisClient.args(request)));
    } catch (RuntimeException error) {
      return error;
    }
  }

  static List<Object> pipeline(JedisClient.Pipeliner pipeliner, List<Request> requests) {
    try {
      return pipeliner.apply(requests).stream().map(Request::reply).toList();
    } catch (RuntimeException error) {
      return Collections.nCopies(requests.size(), error);
    }
  }
}
