package zpage.planner;

/** The scores that a walk may return. */
record Range(Bound low, Bound high) {
  static final Range ALL =
      new Range(
          new Bound(Double.NEGATIVE_INFINITY, false), new Bound(Double.POSITIVE_INFINITY, false));
  static final Range NOTHING = new Range(new Bound(Double.POSITIVE_INFINITY, true), ALL.high);

  record Bound(double score, boolean isExclusive) {
    static Bound parse(String option, String text) {
      boolean isExclusive = text.startsWith("(");
      Double score = Scores.parse(text.substring(isExclusive ? 1 : 0));
      if (score == null) {
        throw Refusal.of("min or max is not a float, got %s for %s", Bytes.quoted(text), option);
      }
      return new Bound(score, isExclusive);
    }

    String text() {
      return (isExclusive ? "(" : "") + Scores.text(score);
    }
  }

  static Range of(Call call) {
    return parse(call.options().get("MIN"), call.options().get("MAX"));
  }

  /** Either bound may be null. */
  static Range parse(String low, String high) {
    return new Range(
        low == null ? ALL.low : Bound.parse("MIN", low),
        high == null ? ALL.high : Bound.parse("MAX", high));
  }

  Range within(Range other) {
    return new Range(
        isBelow(other.low.score) ? low : other.low, isAbove(other.high.score) ? high : other.high);
  }

  /** Whether the score lies below the range. */
  boolean isBelow(double score) {
    return low.isExclusive ? score <= low.score : score < low.score;
  }

  boolean isAbove(double score) {
    return high.isExclusive ? score >= high.score : score > high.score;
  }

  boolean holds(double score) {
    return !isBelow(score) && !isAbove(score);
  }

  /** Without the scores that a walk passes before it reaches this one. */
  Range startingAt(double score, boolean descending) {
    if (descending) {
      return score < high.score ? new Range(low, new Bound(score, false)) : this;
    }
    return score > low.score ? new Range(new Bound(score, false), high) : this;
  }

  Range upTo(Double score) {
    return score == null ? this : startingAt(score, true);
  }
}
