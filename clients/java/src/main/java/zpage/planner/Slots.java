package zpage.planner;

/** The slots of a cluster. Each driver has its own CRC16, and none is always there. */
public final class Slots {
  private Slots() {}

  /** The slot of a key. */
  public static int of(String key) {
    String tag = hashTag(key);
    int crc = 0;
    for (char each : (tag.isEmpty() ? key : tag).toCharArray()) {
      crc ^= each << 8;
      for (int bit = 0; bit < 8; bit++) {
        crc = (crc << 1 ^ (crc >> 15) * 0x1021) & 0xffff;
      }
    }
    return crc % 16384;
  }

  /** The slot of all the keys that a pattern can name, or -1 if that is not one slot. */
  static int ofPattern(String pattern) {
    String head = pattern.split("\\*", 2)[0];
    return hashTag(head).isEmpty() ? -1 : of(head);
  }

  private static String hashTag(String key) {
    int open = key.indexOf('{');
    int close = key.indexOf('}', open);
    return open < 0 || close < 0 ? "" : key.substring(open + 1, close);
  }
}
