package zpage.planner;

import java.util.Arrays;
import java.util.List;
import zpage.InvalidCallException;

/** Gives one page, and gives it again whenever it differs. */
public final class Watching extends Reader<RawPage> {
  private final Call given;
  private List<?> shown;

  /** It refuses a call whose page could not show the present. */
  public Watching(Planner planner, Call given) {
    super(planner);
    if (given.has("FOLLOW") || given.has("SNAPSHOT")) {
      throw new InvalidCallException(
          "watch shows the keys as they are, so it takes neither follow nor snapshot", null);
    }
    this.given = given;
    start(planner.explaining(() -> planner.open(given)));
  }

  @Override
  public Plan<Step<RawPage>> next(Hint hint) {
    return planner
        .read(call)
        .map(
            page -> {
              List<?> before = shown;
              shown =
                  Arrays.asList(
                      page.rows().stream().map(this::contents).toList(),
                      page.cursor(),
                      page.info());
              return new Step<>(shown.equals(before) ? null : planner.present(page, given), true);
            });
  }

  @Override
  public List<String> keys() {
    return call.namedKeys();
  }

  @Override
  public boolean isPaced() {
    return true;
  }

  /** This leaves out what the planner has read only for its own use. */
  private List<?> contents(Row row) {
    return Arrays.asList(
        call.has("WITHSCORES") ? row.entry : row.entry.member(),
        row.rank,
        row.cursor,
        row.values,
        call.has("WITHKEYS") ? row.keys : null);
  }
}
