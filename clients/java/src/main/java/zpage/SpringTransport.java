package zpage;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import zpage.planner.Request;

/**
 * Goes to the driver underneath, since Spring's own {@code execute} cannot route or read a page.
 */
final class SpringTransport implements Transport {
  private final RedisConnectionFactory factory;

  /** These two are null until a connection has shown them. */
  private volatile Boolean isCluster;

  private volatile Boolean readsClusterReplicas;

  /** A cluster has one native connection under Jedis, whose transport knows the slots. */
  private volatile Map.Entry<Object, Transport> jedis = Map.entry(this, this);

  SpringTransport(RedisConnectionFactory factory) {
    this.factory = factory;
  }

  @Override
  public boolean isCluster() {
    if (isCluster == null) {
      isCluster = using(Transport::isCluster);
    }
    return isCluster;
  }

  @Override
  public boolean readsClusterReplicas() {
    if (readsClusterReplicas == null) {
      readsClusterReplicas = using(Transport::readsClusterReplicas);
    }
    return readsClusterReplicas;
  }

  @Override
  public String nodeOf(String key) {
    try {
      return isCluster() ? using(transport -> transport.nodeOf(key)) : "";
    } catch (RuntimeException unreachable) {
      // The request that comes next meets the same error, and a follower can retry that.
      return "";
    }
  }

  @Override
  public RuntimeException serverError(String message) {
    return translated(this.<RuntimeException>using(transport -> transport.serverError(message)));
  }

  @Override
  public List<Object> send(List<Request> round) {
    try {
      return translated(this.<List<Object>>using(transport -> transport.send(round)));
    } catch (RuntimeException error) {
      return Collections.nCopies(round.size(), translated(error));
    }
  }

  @Override
  public CompletableFuture<List<Object>> sendAsync(List<Request> round) {
    RedisConnection connection;
    try {
      connection = factory.getConnection();
    } catch (RuntimeException error) {
      return CompletableFuture.completedFuture(Collections.nCopies(round.size(), error));
    }
    return CompletableFuture.completedFuture(connection)
        .thenCompose(open -> transportOf(open).sendAsync(round))
        .whenComplete((replies, error) -> connection.close())
        .thenApply(this::translated);
  }

  @Override
  public DedicatedConnection open(String key) {
    return using(transport -> transport.open(key));
  }

  @Override
  public NodeConnection openToNode(String key, Runnable onLoss) {
    return using(transport -> transport.openToNode(key, onLoss));
  }

  @Override
  public void refreshSlots(String key) {
    try (RedisConnection connection = factory.getConnection()) {
      transportOf(connection).refreshSlots(key);
    }
  }

  private <T> T using(Function<Transport, T> action) {
    try (RedisConnection connection = factory.getConnection()) {
      return action.apply(transportOf(connection));
    }
  }

  private Transport transportOf(RedisConnection connection) {
    Object inner = connection.getNativeConnection();
    // The driver is told by name, since only one of the two is there.
    if (inner.getClass().getName().startsWith("io.lettuce.")) {
      return LettuceTransport.of(
          inner,
          factory instanceof LettuceConnectionFactory lettuce ? lettuce.getNativeClient() : null);
    }
    Map.Entry<Object, Transport> known = jedis;
    if (known.getKey() != inner) {
      jedis = known = Map.entry(inner, JedisTransport.of(inner));
    }
    return known.getValue();
  }

  private List<Object> translated(List<Object> replies) {
    return replies.stream()
        .map(reply -> reply instanceof RuntimeException error ? translated(error) : reply)
        .toList();
  }

  private RuntimeException translated(RuntimeException error) {
    return Objects.requireNonNullElse(factory.translateExceptionIfPossible(error), error);
  }
}
