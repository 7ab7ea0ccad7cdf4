package zpage.planner;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;

/** The planner against a simulated cluster, with no server. */
class PlannerTest {
  private static <T> T run(Plan<T> plan, Function<Request, Object> answer) {
    return plan.round() == null
        ? plan.result()
        : run(plan.next().apply(plan.round().stream().map(answer).toList()), answer);
  }

  private static Call randomCall(SimulatedCluster cluster) {
    List<Filter> filters =
        cluster.pick(
            List.of(
                List.of(),
                List.of(new Filter(null, "NOTIN", List.of("muted"))),
                List.of(new Filter(null, "EXCEPT", cluster.muted))));
    Predicate<Row> keep =
        filters.isEmpty() ? row -> !cluster.muted.contains(row.entry.member()) : null;
    return new Call(
            SimulatedCluster.KEYS,
            Map.of(),
            filters,
            List.of(),
            new Call.Local(keep, "", Naming.AS_STORED, false))
        .with("COUNT", cluster.pick(List.of("1", "3", "8")))
        .with("REV", cluster.pick(Arrays.asList(null, Call.FLAG)))
        .with("BEFORE", cluster.pick(Arrays.asList(null, "0")))
        .with("MAXSCAN", cluster.pick(Arrays.asList(null, null, "1", "2", "5")));
  }

  @Test
  void walkAcrossSlotsGivesWhatStayedOnceAndInOrder() {
    for (int seed = 0; seed < 2000; seed++) {
      var cluster = new SimulatedCluster(seed);
      var planner = new Planner(cluster, new Planner.Settings(null, true, null));
      Call call = randomCall(cluster);
      Query query = Query.of(call);
      List<Entry> seen = new ArrayList<>();
      while (call != null) {
        try {
          RawPage page = run(planner.page(call), cluster::answer);
          Assertions.assertTrue(
              page.cursor() == null || call.has("MAXSCAN") || page.rows().size() == query.size(),
              "seed " + seed);
          query.inDisplayOrder(page.rows()).forEach(row -> seen.add(row.entry));
          call = call.next(page.cursor());
          Assertions.assertEquals(call == null, page.cursor() == null, "seed " + seed);
        } catch (RuntimeException error) {
          Assertions.assertSame(SimulatedCluster.OUTAGE, error);
        }
      }
      seen.removeIf(entry -> entry.member().endsWith("+"));
      cluster.passing.sort((first, second) -> first.compare(second, query.window().descending()));
      Assertions.assertEquals(cluster.passing, seen, "seed " + seed);
    }
  }

  @Test
  void hostMayRefuseCommandsInItsOwnWords() {
    for (String refusal :
        List.of(
            "ERR unknown command 'ZPAGE', with args beginning with: 'k'",
            "ERR Command is not available: 'ZPAGE'. See the list of commands",
            "ERR unsupported command 'ZPAGE'",
            "NOPERM User app has no permissions to run the 'zpage' command")) {
      var planner = new Planner(new SimulatedCluster(0), new Planner.Settings(null, false, null));
      var call =
          new Call(
              List.of("k"), Map.of("WITHRANKS", Call.FLAG), List.of(), List.of(), Call.Local.NONE);
      List<String> sent = new ArrayList<>();
      Function<Request, Object> answer =
          request ->
              sent.add(request.name()) && request.name().equals("EVALSHA")
                  ? List.of("0", List.of())
                  : new RuntimeException(refusal);
      run(planner.page(call), answer);
      run(planner.page(call), answer);
      Assertions.assertEquals(List.of("ZPAGE", "EVALSHA_RO", "EVALSHA", "EVALSHA"), sent);
    }
  }
}
