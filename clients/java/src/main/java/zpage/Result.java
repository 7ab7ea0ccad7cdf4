package zpage;

/** What one call of a batch has come to: its page, or else its error. */
public record Result<V>(Page<V> page, RuntimeException error) {}
