const adopted = new WeakSet<object>();

/**
 * A call has a mistake, such as a bad count. If that came with a web request, it is a 400. Where the server found
 * the mistake, the error is also an instance of the driver's own class.
 */
export class InvalidCallError extends TypeError {
  override readonly name: string = "InvalidCallError";

  static override [Symbol.hasInstance](value: unknown): boolean {
    return super[Symbol.hasInstance](value) || (this === InvalidCallError && adopted.has(value as object));
  }
}

/** A cursor cannot be used. */
export class InvalidCursorError extends InvalidCallError {
  override readonly name = "InvalidCursorError";
}

/** The server no longer holds a snapshot, so the walk must start again. */
export class SnapshotLostError extends Error {
  override readonly name = "SnapshotLostError";
}

/** Makes an error of another class count as an `InvalidCallError` too. */
export function asInvalidCall(error: Error): Error {
  adopted.add(error);
  return error;
}

/** The planner refuses a call in the module's words, and a pager treats that as the module's error. */
export function refusal(words: string): Error {
  return new Error(`ERR ${words}`);
}

/** A misspelt setting must not be dropped in silence. */
export function checkNames(given: object, known: string[]): void {
  const unknown = Object.keys(given).find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new InvalidCallError(`zpage has no option "${unknown}"`);
  }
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
