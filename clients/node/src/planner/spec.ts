// The rules that all packages share, from clients/spec.

import { ERRORS_JSON, OPTIONS_JSON } from "../embedded.js";

type Limit = `default${"Count" | "MaxScan"}` | `max${"Count" | "Scan" | "Filters" | "Patterns" | Sized}`;
type Sized = `${"Cursor" | "Page" | "Pattern"}Bytes`;

export const { limits: LIMITS, options: OPTIONS } = JSON.parse(OPTIONS_JSON) as {
  limits: Record<Limit, number>;
  options: Record<string, { isFlag: boolean; keys: "any" | "one" | "several"; conflicts: string[] }>;
};

const { kinds } = JSON.parse(ERRORS_JSON) as { kinds: { kind: string; recurs: boolean; starts: string[] }[] };
const KINDS = kinds.map(({ kind, recurs, starts }) => {
  const pattern = starts.join("|").replaceAll(".", "\\.").replaceAll("*", "\\S+");
  return { kind, recurs, pattern: new RegExp(`^(ERR )?(${pattern})`, "i") };
});

function rowOf(reply: unknown): (typeof KINDS)[number] | undefined {
  return reply instanceof Error ? KINDS.find(({ pattern }) => pattern.test(reply.message)) : undefined;
}

/** The kind that errors.json gives an error. Any other error has none, and nor has a good reply. */
export function kindOf(reply: unknown): string | undefined {
  return rowOf(reply)?.kind;
}

export function willRecur(error: unknown): boolean {
  return rowOf(error)?.recurs ?? false;
}
