package zpage.planner;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import zpage.Info;
import zpage.Way;

/**
 * A page in bytes.
 *
 * @param rows in display order
 * @param cursor null at the end of a walk
 */
public record RawPage(List<Row> rows, String cursor, Info info, Way way, boolean gap) {
  RawPage(List<Row> rows, String cursor, Info info, Way way) {
    this(rows, cursor, info, way, false);
  }

  /** Reads the reply of the module or the script, in either protocol. */
  static RawPage read(Object reply, Call call, Way way) {
    List<?> parts = (List<?>) Plan.success(reply);
    return new RawPage(
        grouped(parts.get(1), call.has("WITHSCORES") ? 2 : 1)
            .map(fields -> row(fields.iterator(), call))
            .toList(),
        parts.get(0).equals("0") ? null : (String) parts.get(0),
        call.has("WITHINFO") ? readInfo((List<?>) parts.get(2)) : null,
        way);
  }

  /** The page with each of its cursors changed. */
  RawPage withCursors(UnaryOperator<String> change) {
    UnaryOperator<String> changed = text -> text == null ? null : change.apply(text);
    rows.forEach(row -> row.cursor = changed.apply(row.cursor));
    Info moved =
        info == null
            ? null
            : withEnds(info, changed.apply(info.first()), changed.apply(info.last()));
    return new RawPage(rows, changed.apply(cursor), moved, way, gap);
  }

  RawPage with(List<Row> others, boolean hasGap) {
    return new RawPage(others, cursor, info, way, hasGap);
  }

  static Info withEnds(Info info, String first, String last) {
    return new Info(info.total(), info.offset(), first, last, info.hasPrev(), info.hasNext());
  }

  /** The fields of each item, whether the reply has them flat or in a list for each. */
  static Stream<List<?>> grouped(Object reply, int width) {
    List<?> items = (List<?>) reply;
    if (!items.isEmpty() && items.get(0) instanceof List) {
      return items.stream().map(fields -> (List<?>) fields);
    }
    return IntStream.range(0, items.size() / width)
        .mapToObj(at -> items.subList(at * width, (at + 1) * width));
  }

  static List<String> strings(Object reply) {
    return ((List<?>) reply).stream().map(String.class::cast).toList();
  }

  private static Row row(Iterator<?> fields, Call call) {
    String member = (String) fields.next();
    Row row = new Row(new Entry(call.has("WITHSCORES") ? Scores.read(fields.next()) : 0, member));
    row.rank = call.has("WITHRANKS") ? (Long) fields.next() : null;
    row.cursor = call.has("WITHCURSORS") ? (String) fields.next() : null;
    row.keys = call.has("WITHKEYS") ? strings(fields.next()) : List.of();
    if (fields.hasNext()) {
      row.values = new ArrayList<>();
      fields.forEachRemaining(value -> row.values.add((String) value));
    }
    return row;
  }

  /** The names and values come in a fixed order. */
  private static Info readInfo(List<?> fields) {
    return new Info(
        (Long) fields.get(1),
        (Long) fields.get(3),
        (String) fields.get(5),
        (String) fields.get(7),
        fields.get(9).equals(1L),
        fields.get(11).equals(1L));
  }
}
