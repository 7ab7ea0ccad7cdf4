package zpage;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.exceptions.JedisConnectionException;
import zpage.planner.Bytes;
import zpage.planner.Request;

/** A connection of Jedis that is in no pool. */
record JedisConnection(Jedis own, Runnable onLoss)
    implements Transport.DedicatedConnection, Transport.NodeConnection {
  @Override
  public CompletableFuture<Object> send(Request request) {
    return CompletableFuture.completedFuture(
        own.sendCommand(JedisClient.name(request), JedisClient.args(request)));
  }

  @Override
  public List<Object> send(List<Request> round) {
    return JedisTransport.pipeline(all -> JedisClient.pipeline(own.pipelined(), all), round);
  }

  @Override
  public void subscribe(String channel, Consumer<List<String>> hear) {
    // In RESP2 a notice is a plain message, which every version of Jedis passes on.
    own.sendCommand(() -> Bytes.array("HELLO"), "2");
    own.sendCommand(() -> Bytes.array("SUBSCRIBE"), channel);
    own.getConnection().setTimeoutInfinite();
    Transport.THREADS.execute(
        () -> {
          try {
            while (true) {
              Object told = ((List<?>) Request.reply(own.getConnection().getOne())).get(2);
              hear.accept(
                  told instanceof List<?> keys
                      ? keys.stream().map(String.class::cast).toList()
                      : null);
            }
          } catch (RuntimeException lost) {
            onLoss.run();
          }
        });
  }

  @Override
  public void close() {
    try {
      own.disconnect();
    } catch (JedisConnectionException alreadyGone) {
      // The connection is already broken, so nothing is left to close.
    }
  }
}
