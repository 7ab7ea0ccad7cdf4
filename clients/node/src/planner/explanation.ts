// Turns a server's error, or the planner's refusal, into the error that an application gets.

import { asInvalidCall, InvalidCursorError, SnapshotLostError } from "../errors.js";
import { kindOf, OPTIONS } from "./spec.js";

/** What is quoted is the user's own, and what an option takes is no option. */
const WORDS = / '(?:\\.|[^'\\])*'| takes .*|(?<=^ERR )maxscan|\b[A-Z]{2,}\b/g;
const COPY_ADVICE = ": pager.snapshot(key, use) works on any server, by a copy if it must";
const WATCH_ADVICE = ": pager.watch works on any server, and gives a page again whenever it differs";

/** An option's name in JavaScript, by its name in the command. */
export function nameOf(word: string): string {
  const camel = (_: string, head: string, letter: string) => head + letter.toUpperCase();
  return word.toLowerCase().replace(/^(with|not|max|as|in(?=order))(.)/, camel);
}

function inJavaScript(message: string): string {
  return message.replace(WORDS, (word) =>
    word === "ZMPAGE" ? "several keys" : Object.hasOwn(OPTIONS, word.toUpperCase()) ? nameOf(word) : word,
  );
}

export function explained(thrown: unknown, isSealed: boolean): unknown {
  if (!(thrown instanceof Error)) {
    return thrown;
  }
  const error: Error & { command?: unknown } = thrown;
  // A server's and ioredis's errors can both quote the command, and so the plain cursor.
  if (isSealed) {
    delete error.command;
  }
  switch (kindOf(error)) {
    case "invalidCursor":
      return new InvalidCursorError(inJavaScript(error.message));
    case "invalidCall":
    case "overLimit":
      return asInvalidCall(Object.defineProperty(error, "message", { value: inJavaScript(error.message) }));
    case "snapshotLost":
      return new SnapshotLostError(error.message);
    case "noHistory":
      return new Error(inJavaScript(error.message) + COPY_ADVICE);
    case "noChanges":
      return new Error(inJavaScript(error.message) + WATCH_ADVICE);
  }
  const [message, quotation] = error.message.split(", with args beginning");
  return isSealed && quotation !== undefined ? new Error(message) : error;
}
