package zpage;

import java.util.Iterator;
import java.util.Objects;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;

/** Runs a reader without an end in the thread that iterates. */
abstract class Endless<P> implements Iterable<P>, AutoCloseable {
  final Pacer<?, P> pacer;
  private volatile CompletableFuture<?> pause = new CompletableFuture<>();
  private volatile boolean isClosed;

  Endless(Pacer<?, P> pacer) {
    this.pacer = pacer;
  }

  @Override
  public Iterator<P> iterator() {
    return Stream.generate(this::next).takeWhile(Objects::nonNull).iterator();
  }

  @Override
  public void close() {
    isClosed = true;
    pause.cancel(false);
    pacer.close();
  }

  /** Null once it has ended. */
  private P next() {
    P page = null;
    try {
      while (page == null && !isClosed && !Thread.currentThread().isInterrupted()) {
        if (pacer.isPausing()) {
          await(pacer.pause());
        } else {
          page = pacer.read();
        }
      }
      return page;
    } finally {
      if (page == null) {
        close();
      }
    }
  }

  private void await(CompletableFuture<?> next) {
    pause = next;
    try {
      if (!isClosed) {
        next.get();
      }
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
    } catch (CancellationException closed) {
      // The loop sees that it has been closed.
    } catch (ExecutionException impossible) {
      throw new IllegalStateException(impossible);
    }
  }
}
