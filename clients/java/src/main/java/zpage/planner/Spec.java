package zpage.planner;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.Gson;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** The rules that all packages share, from clients/spec. */
final class Spec {
  record Limits(
      int defaultCount,
      int defaultMaxScan,
      int maxCount,
      int maxCursorBytes,
      int maxFilters,
      int maxPageBytes,
      int maxPatternBytes,
      int maxPatterns,
      int maxScan) {}

  record Option(List<String> conflicts, boolean isFlag, String keys) {}

  record ErrorKind(String kind, boolean recurs, List<String> starts) {}

  private record OptionsFile(Limits limits, Map<String, Option> options) {}

  private record ErrorsFile(List<ErrorKind> kinds) {}

  private static final OptionsFile TABLE = json("options.json", OptionsFile.class);
  static final Limits LIMITS = TABLE.limits;
  static final Map<String, Option> OPTIONS = TABLE.options;
  static final List<ErrorKind> ERROR_KINDS = json("errors.json", ErrorsFile.class).kinds;
  static final String SCRIPT = Bytes.of(resource("zpage.lua"));
  static final String COPY_SCRIPT = Bytes.of(resource("copy.lua"));

  private Spec() {}

  private static <T> T json(String name, Class<T> type) {
    return new Gson().fromJson(new String(resource(name), UTF_8), type);
  }

  private static byte[] resource(String name) {
    try (InputStream file = Spec.class.getResourceAsStream("/zpage/" + name)) {
      return file.readAllBytes();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
