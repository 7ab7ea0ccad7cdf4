package zpage.planner;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Work that takes rounds of requests. It either has its result, or a round to send and a way to go
 * on from the replies. So blocking, asynchronous and reactive pagers run the same plans. A plan
 * fails by throwing.
 *
 * @param round null once it has its result
 * @param next takes a reply or an exception for each request of the round
 */
public record Plan<T>(T result, List<Request> round, Function<List<Object>, Plan<T>> next) {
  /** A plan that needs no round. */
  public static <T> Plan<T> done(T result) {
    return new Plan<>(result, null, null);
  }

  static Plan<List<Object>> send(List<Request> round) {
    return new Plan<>(null, round, Plan::done);
  }

  static Plan<Object> send(Request request) {
    return new Plan<>(null, List.of(request), replies -> done(replies.get(0)));
  }

  /** A round that fails if any of its requests does. */
  static Plan<List<Object>> askAll(List<Request> round) {
    return send(round)
        .map(
            replies -> {
              replies.forEach(Plan::success);
              return replies;
            });
  }

  static Plan<Object> ask(Request request) {
    return send(request).map(Plan::success);
  }

  static Plan<List<?>> askList(Request request) {
    return ask(request).map(reply -> (List<?>) reply);
  }

  static Object success(Object reply) {
    if (reply instanceof RuntimeException error) {
      throw error;
    }
    return reply;
  }

  /** Goes on with the plan that {@code rest} makes of this one's result. */
  public <U> Plan<U> then(Function<? super T, Plan<U>> rest) {
    return round == null
        ? rest.apply(result)
        : new Plan<>(null, round, replies -> next.apply(replies).then(rest));
  }

  /** The same rounds, with another result. */
  public <U> Plan<U> map(Function<? super T, ? extends U> change) {
    return then(value -> done(change.apply(value)));
  }

  /** The same rounds, after which it acts on the result. */
  Plan<Void> andDo(Consumer<? super T> action) {
    return then(
        value -> {
          action.accept(value);
          return done(null);
        });
  }

  /** Goes on with another plan if this one fails with an error of this kind. */
  Plan<T> recover(String kind, Supplier<Plan<T>> other) {
    return attempt(() -> this)
        .then(outcome -> Errors.is(kind, outcome.error()) ? other.get() : done(outcome.orThrow()));
  }

  /** Runs a plan for each input, one after the other. */
  static <I> Plan<Void> inTurn(List<I> inputs, Function<I, Plan<Void>> plan) {
    Iterator<I> rest = List.copyOf(inputs).iterator();
    return repeatWhile(rest::hasNext, () -> plan.apply(rest.next()));
  }

  /** Makes a plan and runs it, and catches its failure at any step. */
  public static <T> Plan<Outcome<T>> attempt(Supplier<Plan<T>> start) {
    Plan<T> plan;
    try {
      plan = start.get();
    } catch (RuntimeException error) {
      return done(new Outcome<>(null, error));
    }
    return plan.round == null
        ? done(new Outcome<>(plan.result, null))
        : new Plan<>(null, plan.round, replies -> attempt(() -> plan.next.apply(replies)));
  }

  /** Runs a plan for each input in shared rounds, and gives each one's outcome. */
  public static <I, T> Plan<List<Outcome<T>>> each(List<I> inputs, Function<I, Plan<T>> plan) {
    return sideBySide(inputs.stream().map(input -> attempt(() -> plan.apply(input))).toList());
  }

  /** The same, but it fails if any of the plans does. */
  static <I, T> Plan<List<T>> together(List<I> inputs, Function<I, Plan<T>> plan) {
    return each(inputs, plan).map(outcomes -> outcomes.stream().map(Outcome::orThrow).toList());
  }

  private static <T> Plan<List<T>> sideBySide(List<Plan<T>> plans) {
    List<Request> shared =
        plans.stream()
            .filter(plan -> plan.round != null)
            .flatMap(plan -> plan.round.stream())
            .toList();
    if (shared.isEmpty()) {
      return done(plans.stream().map(Plan::result).toList());
    }
    return new Plan<>(
        null,
        shared,
        replies -> {
          List<Plan<T>> rest = new ArrayList<>();
          int at = 0;
          for (Plan<T> plan : plans) {
            rest.add(
                plan.round == null
                    ? plan
                    : plan.next.apply(replies.subList(at, at += plan.round.size())));
          }
          return sideBySide(rest);
        });
  }

  /** Runs a step, which sends at least one round, for as long as the condition holds. */
  static Plan<Void> repeatWhile(BooleanSupplier condition, Supplier<Plan<?>> step) {
    return condition.getAsBoolean()
        ? step.get().then(ignored -> repeatWhile(condition, step))
        : done(null);
  }
}
