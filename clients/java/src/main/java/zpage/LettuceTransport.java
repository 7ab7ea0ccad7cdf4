package zpage;

import io.lettuce.core.AbstractRedisAsyncCommands;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.LettuceFutures;
import io.lettuce.core.ReadFrom;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisCommandTimeoutException;
import io.lettuce.core.RedisException;
import io.lettuce.core.api.StatefulConnection;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.protocol.AsyncCommand;
import io.lettuce.core.protocol.Command;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.CommandType;
import io.lettuce.core.protocol.ProtocolKeyword;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import zpage.planner.Bytes;
import zpage.planner.Request;

/**
 * Sends rounds over Lettuce, which pipelines by node whatever is sent without waiting in between.
 *
 * @param client null if it is not known
 */
record LettuceTransport(StatefulConnection<?, ?> connection, AbstractRedisClient client)
    implements Transport {
  private static final Map<String, ProtocolKeyword> KNOWN =
      Arrays.stream(CommandType.values()).collect(Collectors.toMap(Enum::name, type -> type));

  /** A command that Lettuce does not know. */
  @SuppressWarnings("deprecation") // Lettuce 6 needs name().
  record Keyword(String name, boolean isRead) implements ProtocolKeyword {
    @Override
    public byte[] getBytes() {
      return Bytes.array(name);
    }

    @Override
    public String toString() {
      return name;
    }
  }

  /**
   * For the commands that Spring gives as its native connection. Callers need link no class of
   * Lettuce.
   */
  static Transport of(Object commands, Object client) {
    return new LettuceTransport(
        ((AbstractRedisAsyncCommands<?, ?>) commands).getConnection(),
        (AbstractRedisClient) client);
  }

  @Override
  public boolean isCluster() {
    return connection instanceof StatefulRedisClusterConnection;
  }

  @Override
  public boolean readsClusterReplicas() {
    // In Lettuce 6 MASTER and UPSTREAM are two objects of one class.
    return connection instanceof StatefulRedisClusterConnection<?, ?> cluster
        && cluster.getReadFrom() != null
        && cluster.getReadFrom().getClass() != ReadFrom.UPSTREAM.getClass();
  }

  @Override
  public String nodeOf(String key) {
    RedisClusterNode primary =
        connection instanceof StatefulRedisClusterConnection<?, ?> cluster
            ? cluster.getPartitions().getPartitionBySlot(SlotHash.getSlot(Bytes.array(key)))
            : null;
    return primary == null ? "" : primary.getNodeId();
  }

  @Override
  public RuntimeException serverError(String message) {
    return new RedisCommandExecutionException(message);
  }

  @Override
  public List<Object> send(List<Request> round) {
    List<AsyncCommand<byte[], byte[], Object>> commands =
        round.stream().map(this::dispatch).toList();
    long timeout = connection.getTimeout().toNanos();
    long deadline = System.nanoTime() + timeout;
    List<Object> replies = new ArrayList<>();
    for (AsyncCommand<byte[], byte[], Object> command : commands) {
      try {
        // For Lettuce a timeout of zero is none.
        long left = timeout == 0 ? 0 : Math.max(deadline - System.nanoTime(), 1);
        replies.add(LettuceFutures.awaitOrCancel(command, left, TimeUnit.NANOSECONDS));
      } catch (RuntimeException error) {
        replies.add(error);
      }
    }
    return replies;
  }

  @Override
  public CompletableFuture<List<Object>> sendAsync(List<Request> round) {
    return Transport.all(round.stream().map(this::replyTo).toList());
  }

  @Override
  public DedicatedConnection open(String key) {
    if (client == null) {
      return null;
    }
    StatefulConnection<?, ?> own =
        client instanceof RedisClusterClient cluster
            ? cluster.connect()
            : ((RedisClient) client).connect();
    own.setTimeout(PATIENCE);
    return new DedicatedConnection() {
      @Override
      public CompletableFuture<Object> send(Request request) {
        return new LettuceTransport(own, null).replyTo(request);
      }

      @Override
      public void close() {
        own.closeAsync();
      }
    };
  }

  @Override
  public NodeConnection openToNode(String key, Runnable onLoss) {
    return client == null ? null : LettuceConnection.open(client, nodeOf(key), onLoss);
  }

  @Override
  public void refreshSlots(String key) {
    ((RedisClusterClient) client).refreshPartitions();
  }

  private CompletableFuture<Object> replyTo(Request request) {
    CompletableFuture<Object> command = dispatch(request);
    if (!connection.getTimeout().isZero()) {
      command.orTimeout(connection.getTimeout().toNanos(), TimeUnit.NANOSECONDS);
    }
    return command.exceptionally(
        error ->
            error instanceof TimeoutException
                ? new RedisCommandTimeoutException(request.name() + " timed out")
                : error instanceof RuntimeException ? error : new RedisException(error));
  }

  // A command brings its own codec, so the connection's does not matter.
  @SuppressWarnings("unchecked")
  private AsyncCommand<byte[], byte[], Object> dispatch(Request request) {
    CommandArgs<byte[], byte[]> args = new CommandArgs<>(ByteArrayCodec.INSTANCE);
    for (String arg : request.args()) {
      args = arg.equals(request.key()) ? args.addKey(Bytes.array(arg)) : args.add(Bytes.array(arg));
    }
    // Lettuce 6.1 takes its own EVAL for a read, and would send a snapshot's to a replica.
    ProtocolKeyword type = new Keyword(request.name(), request.readOnly());
    type = request.readOnly() ? KNOWN.getOrDefault(request.name(), type) : type;
    AsyncCommand<byte[], byte[], Object> command =
        new AsyncCommand<>(new Command<>(type, new LettuceReply(), args));
    try {
      ((StatefulConnection<byte[], byte[]>) connection).dispatch(command);
    } catch (RuntimeException error) {
      command.completeExceptionally(error);
    }
    return command;
  }
}
