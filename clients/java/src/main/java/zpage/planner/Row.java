package zpage.planner;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** An entry of a page, with what was asked of it. The planner fills it in as it goes. */
public final class Row {
  public final Entry entry;
  public Long rank;
  public String cursor;
  public List<String> keys = List.of();
  public List<String> values = List.of();

  Row(Entry entry) {
    this.entry = entry;
  }

  static Entry lastEntry(List<Row> rows) {
    return rows.get(rows.size() - 1).entry;
  }

  /** A copy in the other order. */
  public static <T> List<T> reversed(List<T> rows) {
    List<T> copy = new ArrayList<>(rows);
    Collections.reverse(copy);
    return copy;
  }

  static List<String> members(List<Row> rows) {
    return rows.stream().map(row -> row.entry.member()).toList();
  }
}
