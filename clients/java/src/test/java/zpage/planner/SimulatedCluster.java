package zpage.planner;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;

/** A writer and outages strike between any two requests. The writer's members end in a plus. */
final class SimulatedCluster implements Nodes {
  static final List<String> KEYS = List.of("a", "b", "c", "{a}1", "{a}2", "d", "e");
  static final RuntimeException OUTAGE = new RuntimeException("down");

  final List<Entry> passing = new ArrayList<>();
  final List<String> muted = new ArrayList<>();
  private final Map<String, Set<Entry>> sets = new HashMap<>();
  private final Random random;

  SimulatedCluster(int seed) {
    random = new Random(seed * 7919L);
    KEYS.forEach(key -> sets.put(key, new HashSet<>()));
    for (int left = random.nextInt(30); left > 0; left--) {
      Entry entry = new Entry(random.nextInt(4), String.valueOf(left));
      IntStream.range(0, pick(List.of(1, 1, 2))).forEach(copy -> sets.get(pick(KEYS)).add(entry));
      if (random.nextInt(10) < 3) {
        muted.add(entry.member());
      } else {
        passing.add(entry);
      }
    }
  }

  @Override
  public boolean isCluster() {
    return true;
  }

  @Override
  public String nodeOf(String key) {
    return String.valueOf(Slots.of(key) % 3);
  }

  @Override
  public RuntimeException serverError(String message) {
    return new RuntimeException(message);
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  Object answer(Request request) {
    Set<Entry> set = sets.get(pick(KEYS));
    Entry churn = new Entry(random.nextInt(4), random.nextInt(4) + "+");
    if (!set.remove(churn)) {
      set.add(churn);
    }
    List<String> words = request.args();
    if (random.nextInt(500) == 0) {
      return OUTAGE;
    }
    return switch (request.name()) {
      case "TYPE" -> "set";
      case "SMISMEMBER" -> words.stream().skip(1).map(m -> muted.contains(m) ? 1L : 0L).toList();
      case "ZPAGE" -> page(words.subList(0, 1), words);
      default -> page(words.subList(1, 1 + Integer.parseInt(words.get(0))), words);
    };
  }

  private Object page(List<String> keys, List<String> words) {
    keys.forEach(key -> Assertions.assertEquals(Slots.of(keys.get(0)), Slots.of(key)));
    Map<String, String> options = new HashMap<>();
    IntStream.range(0, words.size())
        .forEach(at -> options.putIfAbsent(words.get(at), words.get((at + 1) % words.size())));
    Query query = Query.of(new Call(keys, options, List.of(), List.of(), Call.Local.NONE));
    Window window = query.window();
    List<Entry> ahead =
        keys.stream()
            .flatMap(key -> sets.get(key).stream())
            .distinct()
            .filter(entry -> !window.isBehind(entry) && !window.isBeyond(entry))
            .sorted((first, second) -> first.compare(second, window.descending()))
            .toList();
    List<Object> rows = new ArrayList<>();
    int examined = 0;
    while (examined < Math.min(ahead.size(), query.maxScan()) && rows.size() < query.size()) {
      Entry entry = ahead.get(examined++);
      if (!words.contains("EXCEPT") || !muted.contains(entry.member())) {
        rows.add(List.of(entry.member(), entry.score()));
      }
    }
    String edge =
        examined < ahead.size()
            ? new Cursor(ahead.get(examined - 1), query.rev(), null).encode()
            : "0";
    return List.of(edge, query.inDisplayOrder(rows));
  }
}
