/** A cursor cannot be used. If it came with a web request, that is a 400. */
export class InvalidCursorError extends Error {
  override readonly name = "InvalidCursorError";
}

/** A snapshot's copy has expired or was lost, so the walk cannot be finished. */
export class SnapshotLostError extends Error {
  override readonly name = "SnapshotLostError";
}

/** The start of a user's bytes, as printable ASCII. */
export function quoted(data: Buffer | string): string {
  const bytes = Buffer.from(data);
  const shown = bytes.toString("latin1", 0, 32).replace(/[^ -~]|['"\\]/g, (char) => {
    const named = "\t\r\n'\"\\".indexOf(char);
    return named < 0 ? `\\x${Buffer.from(char, "latin1").toString("hex")}` : `\\${"trn'\"\\"[named]}`;
  });
  return `'${shown}${bytes.length > 32 ? "..." : ""}'`;
}
