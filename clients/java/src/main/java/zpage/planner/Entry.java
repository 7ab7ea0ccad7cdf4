package zpage.planner;

/** A place in the order of a sorted set, which is by score and then by the member's bytes. */
public record Entry(double score, String member) {
  /** Adding zero turns -0 into 0, which the server takes as equal. */
  int compare(Entry other, boolean descending) {
    int order = Double.compare(score + 0.0, other.score + 0.0);
    order = order == 0 ? member.compareTo(other.member) : order;
    return descending ? -order : order;
  }

  boolean precedes(Entry other, boolean descending) {
    return compare(other, descending) < 0;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Entry entry && compare(entry, false) == 0;
  }

  @Override
  public int hashCode() {
    return Double.hashCode(score + 0.0) ^ member.hashCode();
  }
}
