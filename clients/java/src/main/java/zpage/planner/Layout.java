package zpage.planner;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Splits a call into lanes, and gives each all the work that lies in its own slot. */
final class Layout {
  private record Lane(int slot, List<String> keys) {}

  /** The call's keys, each only once. */
  final List<String> keys;

  /** Classic reads can neither merge nor filter, so each key is a lane and is given nothing. */
  final boolean isNative;

  private final Collection<Lane> lanes;
  private final Naming naming;

  /** Without slots there is one lane. */
  private final boolean hasSlots;

  Layout(Call call, boolean hasSlots, boolean isNative) {
    this.isNative = isNative;
    this.hasSlots = hasSlots;
    naming = call.local().naming();
    keys = call.keys().stream().distinct().toList();
    Map<Object, Lane> found = new LinkedHashMap<>();
    for (String key : keys) {
      int slot = hasSlots ? Slots.of(key) : 0;
      found
          .computeIfAbsent(isNative ? key : slot, first -> new Lane(slot, new ArrayList<>()))
          .keys
          .add(key);
    }
    lanes = found.values();
  }

  /** No lane sees all of a call's filters and patterns, so none can count them. */
  static void checkLimits(Call call) {
    if (call.filterCount() > Spec.LIMITS.maxFilters()) {
      throw Refusal.of(
          "syntax error, a call can have at most %d filters", Spec.LIMITS.maxFilters());
    } else if (call.patterns().size() > Spec.LIMITS.maxPatterns()) {
      throw Refusal.of(
          "syntax error, GET can be given at most %d times", Spec.LIMITS.maxPatterns());
    } else if (call.filters().stream()
            .filter(Filter::hasList)
            .mapToInt(list -> list.operands().size())
            .sum()
        > Spec.LIMITS.maxScan()) {
      throw Refusal.of(
          "the length of the lists exceeds zpage.max-scan (%d)", Spec.LIMITS.maxScan());
    }
  }

  boolean isSplit() {
    return lanes.size() > 1;
  }

  /** Whether every lane can apply the filter. */
  boolean isServed(Filter filter) {
    return lanes.stream().allMatch(lane -> canApply(lane, filter));
  }

  /** With several lanes, values are read after the merge, and only for the rows that it keeps. */
  boolean servesValues(Call call) {
    return lanes.size() == 1
        && call.patterns().stream().allMatch(pattern -> canRead(lanes.iterator().next(), pattern));
  }

  boolean isOneCommand(Call call) {
    return !isNative
        && call.local().keep() == null
        && servesValues(call)
        && call.filters().stream().allMatch(this::isServed);
  }

  List<Call> laneCalls(Call call) {
    Map<String, String> shared = new LinkedHashMap<>(call.options());
    shared.keySet().retainAll(Set.of("REV", "WITHRANKS", "MATCH", "PREFIX", "SNAPSHOT", "ASOF"));
    shared.put("WITHSCORES", Call.FLAG);
    List<Call> calls = new ArrayList<>();
    for (Lane lane : lanes) {
      List<Filter> filters =
          call.filters().stream().filter(filter -> canApply(lane, filter)).toList();
      Call own = new Call(lane.keys, shared, filters, call.patterns(), call.local());
      if (lane.keys.size() > 1) {
        own =
            own.withFlag("WITHKEYS", call.has("WITHKEYS") || call.has("WITHINFO"))
                .withFlag("DISTINCT", call.has("DISTINCT"));
      }
      calls.add(own.filterCount() > 0 ? own.with("MAXSCAN", call.option("MAXSCAN", null)) : own);
    }
    return calls;
  }

  private boolean canRead(Lane lane, String pattern) {
    return !isNative
        && naming.canServerFill(pattern)
        && (!hasSlots || Slots.ofPattern(pattern) == lane.slot);
  }

  private boolean canApply(Lane lane, Filter filter) {
    return !isNative
        && (filter.key() == null || !hasSlots || Slots.of(filter.key()) == lane.slot)
        && (filter.pattern() == null || canRead(lane, filter.pattern()));
  }
}
