// Keeps a cluster's replicas from giving a wrong page.
//
// Redis does not tell a replica that a slot is migrating, so there a key that has left reads as empty. A
// replica's reply therefore counts only if it shows that every key was there. The primary is asked for the rest.

import type { Plan, Request } from "./rounds.js";
import type { Field } from "./rows.js";

export function* confirmed<T>(plan: Plan<T>): Plan<T> {
  let step = plan.next([]);
  while (!step.done) {
    // No reply shows that each of several keys was there.
    const round = step.value.map((request) => (request.hasOtherKeys ? onPrimary(request) : request));
    const replies = yield round;
    const doubtful = round.flatMap((request, at) => (isDoubtful(request, replies[at]) ? [at] : []));
    if (doubtful.length > 0) {
      const again = yield doubtful.map((at) => onPrimary(round[at]!));
      doubtful.forEach((at, index) => (replies[at] = again[index]));
    }
    step = plan.next(replies);
  }
  return step.value;
}

export function onPrimary(request: Request): Request {
  return { ...request, readOnly: false };
}

function isDoubtful({ name, readOnly }: Request, reply: unknown): boolean {
  if (!readOnly || reply instanceof Error) {
    return false;
  } else if (name === "ZPAGE" || name.startsWith("EVAL")) {
    const items = (reply as unknown[][])[1]!;
    return items.length === 0 || items.flat().includes(null);
  }
  return ([reply].flat() as Field[]).every((part) => part === null || ["0", "none"].includes(String(part)));
}
