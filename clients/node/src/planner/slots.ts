// The slots of a cluster.

const CRC_TABLE = Uint16Array.from({ length: 256 }, (_, byte) => {
  let crc = byte << 8;
  for (let bit = 0; bit < 8; bit++) {
    crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
});

function hashTag(key: Buffer): Buffer | null {
  const start = key.indexOf("{") + 1;
  const end = start > 0 ? key.indexOf("}", start) : -1;
  return end > start ? key.subarray(start, end) : null;
}

export function slotOf(key: Buffer): number {
  let crc = 0;
  for (const byte of hashTag(key) ?? key) {
    crc = ((crc << 8) & 0xffff) ^ CRC_TABLE[(crc >> 8) ^ byte]!;
  }
  return crc % 16384;
}

/** The slot of all the keys that a pattern can name, if that is one slot. */
export function slotOfPattern(pattern: Buffer): number | null {
  const head = pattern.subarray(0, Math.max(pattern.indexOf("*"), 0));
  return hashTag(head) ? slotOf(head) : null;
}
