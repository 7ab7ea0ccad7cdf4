package zpage;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import zpage.Notices.Hearing;
import zpage.Transport.NodeConnection;
import zpage.planner.Errors;
import zpage.planner.Request;

/**
 * One attempt to hear a node, with two connections. One subscribes to the notices. The other has
 * tracking on, and asks whether a key exists, after which the server tells of the next write to it,
 * once. A listener that has failed stays, to keep the next attempt back.
 */
final class Listener {
  private static final int FIRST_REST_SECONDS = 1;
  private static final int LONGEST_REST_SECONDS = 30;
  private static final int DENIED_SECONDS = 300;

  /** Tracking ends with its connection, and only a command shows that. */
  private static final int HEARTBEAT_SECONDS = 1;

  private record Question(Request request, CompletableFuture<Hearing> answer) {}

  volatile long heardAt = System.nanoTime();
  private final Notices notices;
  private final BlockingQueue<Question> questions = new LinkedBlockingQueue<>();
  private volatile Hearing failure;
  private volatile long restsUntil;
  private volatile int restSeconds;

  private Listener(Notices notices, int restSeconds) {
    this.notices = notices;
    this.restSeconds = restSeconds;
  }

  /** Connects to the node of a key in the background. The last attempt may be null. */
  static Listener start(Notices notices, String key, Listener last) {
    int rest = last == null ? FIRST_REST_SECONDS : 2 * last.restSeconds;
    Listener listener = new Listener(notices, Math.min(rest, LONGEST_REST_SECONDS));
    Transport.THREADS.execute(() -> listener.serve(key));
    return listener;
  }

  boolean hasRested() {
    return failure != null && System.nanoTime() - restsUntil >= 0;
  }

  synchronized CompletableFuture<Hearing> ask(List<String> keys) {
    return failure == null ? queue("EXISTS", keys) : CompletableFuture.completedFuture(failure);
  }

  synchronized void fail(boolean isDenied) {
    if (failure == null) {
      int rest = isDenied ? DENIED_SECONDS : restSeconds;
      restsUntil = System.nanoTime() + TimeUnit.SECONDS.toNanos(rest);
      failure = isDenied ? Hearing.DENIED : Hearing.FAILED;
      // This wakes its thread.
      queue("PING", List.of());
    }
  }

  private CompletableFuture<Hearing> queue(String name, List<String> args) {
    Question question = new Question(new Request(name, args, "", false), new CompletableFuture<>());
    questions.add(question);
    return question.answer;
  }

  private void serve(String key) {
    NodeConnection subscriber = null;
    NodeConnection tracker = null;
    List<Question> asked = new ArrayList<>();
    try {
      subscriber = notices.transport.openToNode(key, () -> fail(false));
      if (subscriber == null) {
        fail(true);
        return;
      }
      String id = send(subscriber, "CLIENT", "ID").toString();
      subscriber.subscribe("__redis__:invalidate", this::hear);
      tracker = notices.transport.openToNode(key, () -> fail(false));
      send(tracker, "CLIENT", "TRACKING", "ON", "REDIRECT", id);
      restSeconds = FIRST_REST_SECONDS;
      while (failure == null) {
        answer(tracker, asked);
      }
    } catch (RuntimeException | InterruptedException error) {
      fail(Errors.isRefusal(error));
    } finally {
      fail(false);
      questions.drainTo(asked);
      asked.forEach(question -> question.answer.complete(failure));
      if (tracker != null) {
        notices.ring(null);
        tracker.close();
      }
      if (subscriber != null) {
        subscriber.close();
      }
    }
  }

  /** Sends all the questions that are waiting in one round trip. */
  private void answer(NodeConnection tracker, List<Question> asked) throws InterruptedException {
    Question first = questions.poll(HEARTBEAT_SECONDS, TimeUnit.SECONDS);
    if (first == null) {
      queue("PING", List.of());
      return;
    }
    asked.add(first);
    questions.drainTo(asked);
    if (failure != null) {
      return;
    }
    List<Object> replies = tracker.send(asked.stream().map(Question::request).toList());
    boolean hasRefreshed = false;
    for (int at = 0; at < asked.size(); at++) {
      Object reply = replies.get(at);
      // A redirection says nothing against the node.
      if (reply instanceof RuntimeException error && !Errors.isForOtherNode(error)) {
        throw error;
      } else if (Errors.isMoved(reply) && !hasRefreshed) {
        notices.transport.refreshSlots(asked.get(at).request.args().get(0));
        hasRefreshed = true;
      }
      asked.get(at).answer.complete(reply instanceof Throwable ? Hearing.FAILED : Hearing.TOLD);
    }
    asked.clear();
  }

  private void hear(List<String> keys) {
    heardAt = System.nanoTime();
    notices.hasHeard = true;
    notices.ring(keys);
  }

  private static Object send(NodeConnection connection, String name, String... args) {
    Object reply = connection.send(List.of(new Request(name, List.of(args), "", false))).get(0);
    if (reply instanceof RuntimeException error) {
      throw error;
    }
    return reply;
  }
}
