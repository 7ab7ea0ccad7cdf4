package zpage;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.redisson.api.RScript;
import org.redisson.api.RedissonClient;
import org.redisson.client.RedisException;
import org.redisson.client.codec.ByteArrayCodec;
import org.redisson.config.ReadMode;
import zpage.planner.Bytes;
import zpage.planner.Request;

/** Sends rounds over Redisson, whose public API gives a raw reply only for a script. */
record RedissonTransport(RedissonClient client) implements Transport {
  /** It runs any command, and puts the reply in a list so that one return type serves all. */
  private static final String ANY_COMMAND =
      """
      local reply = redis.pcall(unpack(ARGV))
      if type(reply) == 'table' and reply.err then return reply end
      return {reply}\
      """;

  /** Redisson adds the arguments to its errors, and so the plain form of a sealed cursor. */
  private static final Pattern ARGUMENTS = Pattern.compile("\\. channel: |,? params: ");

  @Override
  public boolean sendsOnlyScripts() {
    return true;
  }

  @Override
  public boolean isCluster() {
    return client.getConfig().isClusterConfig();
  }

  @Override
  public boolean readsClusterReplicas() {
    return isCluster() && client.getConfig().useClusterServers().getReadMode() != ReadMode.MASTER;
  }

  @Override
  public String nodeOf(String key) {
    return "";
  }

  @Override
  public RuntimeException serverError(String message) {
    return new RedisException(message);
  }

  @Override
  public List<Object> send(List<Request> round) {
    return sendAsync(round).join();
  }

  @Override
  public CompletableFuture<List<Object>> sendAsync(List<Request> round) {
    return Transport.all(
        round.stream()
            .map(
                request ->
                    CompletableFuture.completedFuture(request)
                        .thenCompose(this::evaluate)
                        .exceptionally(RedissonTransport::failure))
            .toList());
  }

  private CompletionStage<Object> evaluate(Request request) {
    RScript scripts = client.getScript(ByteArrayCodec.INSTANCE);
    RScript.Mode mode = request.readOnly() ? RScript.Mode.READ_ONLY : RScript.Mode.READ_WRITE;
    // Redisson maps the name that it routes by, but no key that is given as bytes.
    String route = client.getConfig().getNameMapper().unmap(Serializer.TEXT.decode(request.key()));
    List<Object> args = request.args().stream().<Object>map(Bytes::array).toList();
    if (!request.name().startsWith("EVAL")) {
      Object[] command =
          Stream.concat(Stream.of(Bytes.array(request.name())), args.stream()).toArray();
      return scripts
          .<List<?>>evalAsync(
              route,
              mode,
              ANY_COMMAND,
              RScript.ReturnType.LIST,
              List.<Object>of(Bytes.array(request.key())),
              command)
          .thenApply(reply -> Request.reply(reply.get(0)));
    }
    String script = Serializer.TEXT.decode(request.args().get(0));
    int keysEnd = 2 + Integer.parseInt(request.args().get(1));
    List<Object> keys = args.subList(2, keysEnd);
    Object[] rest = args.subList(keysEnd, args.size()).toArray();
    CompletionStage<Object> reply =
        request.name().contains("SHA")
            ? scripts.evalShaAsync(route, mode, script, RScript.ReturnType.LIST, keys, rest)
            : scripts.evalAsync(route, mode, script, RScript.ReturnType.LIST, keys, rest);
    return reply.thenApply(Request::reply);
  }

  private static RuntimeException failure(Throwable wrapped) {
    Throwable error = wrapped instanceof CompletionException ? wrapped.getCause() : wrapped;
    String[] parts = ARGUMENTS.split(String.valueOf(error.getMessage()), 2);
    return parts.length == 1 && error instanceof RuntimeException own
        ? own
        : new RedisException(parts[0]);
  }
}
