package zpage.planner;

import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * What a follower remembers of the entries that it has delivered, in stretches that are read one by
 * one.
 */
final class Stretches {
  static final int FEWEST_REMEMBERED = 100;
  static final int MOST_REMEMBERED = 50_000;
  private static final int STRETCH_ENTRIES = 100;

  private record Delivery(double time, long number) {}

  /** A run of whole ties. Only the oldest stretch can start inside one. */
  static final class Stretch {
    final NavigableMap<Entry, Delivery> entries;

    /** A read of it starts after this position. */
    Entry after;

    /** The stretch starts at this score. It is null if it starts where the range does. */
    Double first;

    /** This is the first entry of the next stretch. */
    Entry until;

    /** The keys held this many entries in it just before it was read, if that is known. */
    Long count;

    /** Only regular reads count here, since others would put off forgetting. */
    double readAt;

    private Stretch(
        NavigableMap<Entry, Delivery> entries, Entry after, Double first, double readAt) {
      this.entries = entries;
      this.after = after;
      this.first = first;
      this.readAt = readAt;
    }
  }

  /** They are in the order of the walk. */
  final List<Stretch> all = new ArrayList<>();

  private final boolean descending;
  private long deliveries;

  Stretches(Entry after, boolean descending, double now) {
    this.descending = descending;
    all.add(
        new Stretch(
            new TreeMap<>((one, other) -> one.compare(other, descending)),
            after,
            after == null ? null : after.score(),
            now));
  }

  Stretch oldest() {
    return all.get(0);
  }

  boolean isOverfull() {
    return size() > MOST_REMEMBERED;
  }

  /** It is null for an entry that lies before all that is remembered. */
  Stretch holderOf(Entry entry) {
    if (oldest().after != null && !oldest().after.precedes(entry, descending)) {
      return null;
    }
    for (int at = all.size() - 1; at >= 0; at--) {
      Double first = all.get(at).first;
      if (first == null || (descending ? entry.score() <= first : entry.score() >= first)) {
        return all.get(at);
      }
    }
    return null;
  }

  /** Says whether the entry is new. */
  boolean add(Stretch stretch, Entry entry, double now) {
    boolean isNew = stretch.entries.putIfAbsent(entry, new Delivery(now, deliveries + 1)) == null;
    deliveries += isNew ? 1 : 0;
    return isNew;
  }

  /** Splits long stretches between ties, so that one late entry takes only a short read. */
  void split() {
    List<Stretch> parts = all.stream().flatMap(stretch -> parts(stretch).stream()).toList();
    all.clear();
    all.addAll(parts);
  }

  /** The oldest stretch's first entries, as far as they may be forgotten. */
  List<Entry> expired(double deliveredBy) {
    long old =
        oldest().entries.values().stream()
            .takeWhile(
                each -> each.time <= deliveredBy && each.number <= deliveries - FEWEST_REMEMBERED)
            .count();
    // A tenth goes at the limit, so that the next delivery does not reach it again.
    long excess = isOverfull() ? size() - MOST_REMEMBERED * 9 / 10 : 0;
    return oldest().entries.keySet().stream().limit(Math.max(old, excess)).toList();
  }

  void forgetThrough(Entry entry) {
    oldest().after = entry;
    oldest().first = entry.score();
    oldest().entries.headMap(entry, true).clear();
  }

  private int size() {
    return all.stream().mapToInt(stretch -> stretch.entries.size()).sum();
  }

  private static List<Stretch> parts(Stretch stretch) {
    if (stretch.entries.size() < 2 * STRETCH_ENTRIES) {
      return List.of(stretch);
    }
    // The count can be shared out only if the keys hold nothing else there, and nothing twice.
    boolean isCounted = stretch.count != null && stretch.count == stretch.entries.size();
    List<Entry> ordered = new ArrayList<>(stretch.entries.keySet());
    List<Stretch> parts = new ArrayList<>();
    for (int at = 0, start = 0; at < ordered.size(); at++) {
      if (at - start >= STRETCH_ENTRIES && ordered.get(at).score() != ordered.get(at - 1).score()) {
        SortedMap<Entry, Delivery> head = stretch.entries.headMap(ordered.get(at));
        double latest = head.values().stream().mapToDouble(Delivery::time).max().orElseThrow();
        Stretch part = new Stretch(new TreeMap<>(head), stretch.after, stretch.first, latest);
        part.until = ordered.get(at);
        part.count = isCounted ? (Long) (long) head.size() : null;
        parts.add(part);
        head.clear();
        stretch.after = ordered.get(at - 1);
        stretch.first = ordered.get(at).score();
        stretch.count = isCounted ? (Long) (long) stretch.entries.size() : null;
        start = at;
      }
    }
    parts.add(stretch);
    return parts;
  }
}
