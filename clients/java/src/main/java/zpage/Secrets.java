package zpage;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;
import zpage.planner.Sealer;

/** The secrets of sealed cursors. The first seals, and any opens. Each has at least 32 bytes. */
public final class Secrets {
  final Sealer sealer;

  private Secrets(List<byte[]> secrets) {
    sealer = new Sealer(secrets);
  }

  /** Text is taken as UTF-8. */
  public static Secrets of(String... secrets) {
    return new Secrets(Arrays.stream(secrets).map(secret -> secret.getBytes(UTF_8)).toList());
  }

  /** The first secret seals, and all of them open. */
  public static Secrets of(byte[]... secrets) {
    return new Secrets(List.of(secrets));
  }
}
