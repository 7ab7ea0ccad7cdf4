package zpage.planner;

/** What a plan has come to: a value, or else an error. */
public record Outcome<T>(T value, RuntimeException error) {
  T orThrow() {
    if (error != null) {
      throw error;
    }
    return value;
  }
}
