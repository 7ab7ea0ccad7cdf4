package zpage.planner;

import java.util.ArrayList;
import java.util.List;

/** A test of the member, or with a pattern a test of its value. */
public record Filter(String pattern, String test, List<String> operands) {
  String key() {
    return test.equals("IN") || test.equals("NOTIN") ? operands.get(0) : null;
  }

  boolean hasList() {
    return test.equals("AMONG") || test.equals("EXCEPT");
  }

  List<String> words() {
    List<String> words =
        new ArrayList<>(pattern == null ? List.of(test) : List.of("WHERE", pattern, test));
    if (hasList()) {
      words.add(String.valueOf(operands.size()));
    }
    words.addAll(operands);
    return words;
  }
}
