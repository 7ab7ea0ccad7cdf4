package zpage.planner;

import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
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
    return send(List.of(request)).map(replies -> success(replies.get(0)));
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
