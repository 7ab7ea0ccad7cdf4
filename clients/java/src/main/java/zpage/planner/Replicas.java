package zpage.planner;

import java.util.Collections;
import java.util.List;
import java.util.Objects;

/**
 * Keeps a cluster's replicas from giving a wrong page.
 *
 * <p>Redis does not tell a replica that a slot is migrating, so there a key that has left reads as
 * empty. A replica's reply therefore counts only if it shows that every key was there. The primary
 * is asked for the rest.
 */
final class Replicas {
  private Replicas() {}

  static <T> Plan<T> confirmed(Plan<T> plan) {
    if (plan.round() == null) {
      return plan;
    }
    return Plan.together(plan.round(), Replicas::reply)
        .then(replies -> confirmed(plan.next().apply(replies)));
  }

  private static Plan<Object> reply(Request request) {
    // No reply shows that each of several keys was there.
    if (!request.readOnly() || !request.hasOneKey()) {
      return Plan.send(request.onPrimary());
    }
    return Plan.send(request)
        .then(
            reply ->
                isDoubtful(request, reply) ? Plan.send(request.onPrimary()) : Plan.done(reply));
  }

  private static boolean isDoubtful(Request request, Object reply) {
    if (reply instanceof Throwable) {
      return false;
    } else if (request.name().equals("ZPAGE") || request.name().startsWith("EVAL")) {
      List<?> items = (List<?>) ((List<?>) reply).get(1);
      return items.isEmpty()
          || items.stream()
              .anyMatch(
                  item ->
                      item instanceof List<?> fields && fields.stream().anyMatch(Objects::isNull));
    }
    return (reply instanceof List<?> parts ? parts : Collections.singletonList(reply))
        .stream().allMatch(part -> part == null || part.equals(0L) || part.equals("none"));
  }
}
