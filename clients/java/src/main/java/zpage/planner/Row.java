package zpage.planner;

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

  static List<String> members(List<Row> rows) {
    return rows.stream().map(row -> row.entry.member()).toList();
  }
}
