package zpage;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import zpage.planner.Request;

/**
 * Waits for a page on a connection of its own. The pager then reads the page, and meets any error
 * that matters.
 */
final class EntryWaiter {
  /** A reader polls for this long after a wait has failed. */
  private static final Duration REST = Duration.ofSeconds(10);

  private final Transport transport;
  private final AtomicReference<Transport.DedicatedConnection> connection = new AtomicReference<>();
  private volatile Instant restsUntil = Instant.MIN;
  private volatile boolean isClosed;

  EntryWaiter(Transport transport) {
    this.transport = transport;
  }

  /** It never fails, and says whether it has waited. It cannot if the request is null. */
  CompletableFuture<Boolean> await(Request request) {
    if (request == null || Instant.now().isBefore(restsUntil)) {
      return CompletableFuture.completedFuture(false);
    }
    return CompletableFuture.completedFuture(request)
        .thenCompose(this::send)
        .handle(
            (reply, failure) -> {
              if (failure != null || reply instanceof Throwable || isClosed) {
                disconnect();
                restsUntil = Instant.now().plus(REST);
              }
              return connection.get() != null;
            });
  }

  /** Any thread may call this. */
  void close() {
    isClosed = true;
    disconnect();
  }

  private CompletableFuture<Object> send(Request request) {
    Transport.DedicatedConnection open = connection.get();
    if (open == null) {
      open = transport.open(request.key());
      connection.set(open);
    }
    return open == null || isClosed ? CompletableFuture.completedFuture(null) : open.send(request);
  }

  void disconnect() {
    Transport.DedicatedConnection open = connection.getAndSet(null);
    if (open != null) {
      open.close();
    }
  }
}
