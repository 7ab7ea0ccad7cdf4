// Serves a call of one slot in the best way that its node has, and remembers what each node lacks.

import { createHash } from "node:crypto";
import { SCRIPT } from "../embedded.js";
import { refusal } from "../errors.js";
import type { Way } from "../page.js";
import type { Call } from "./call.js";
import { nativePage, obstacle } from "./native.js";
import { type Plan, read, successes } from "./rounds.js";
import { type RawPage, readPage, type Reply } from "./rows.js";
import { kindOf } from "./spec.js";

const SHA = createHash("sha1").update(SCRIPT).digest("hex");
/** After this a node is asked again, in case it has got the module. */
const RECHECK_MS = 60_000;
/** Each attempt is named for the command that it needs. Redis 6.2 has no EVALSHA_RO. */
const ANY_WAY = ["ZPAGE", "ZRANGE", "EVALSHA_RO", "EVALSHA", "ZRANK"];
const ATTEMPTS: Record<Way, string[]> = {
  module: ["ZPAGE"],
  script: ["EVALSHA_RO", "EVALSHA"],
  native: ["ZRANK"],
};

const HANGS_UP =
  "zpage needs the native way pinned, as this host closes the connection on a command that it does not know";

/** A server's own error starts with a code. */
function isUnanswered(reply: unknown): boolean {
  return reply instanceof Error && !/^[A-Z]{3,} /.test(reply.message);
}

/** Some proxies do that. They answer a classic read on either side of it, which an outage does not. */
function* hangsUp(key: Buffer): Plan<boolean> {
  for (const name of ["ZCARD", "ZPAGE", "ZCARD"]) {
    if (isUnanswered((yield [read(name, key)])[0]) !== (name === "ZPAGE")) {
      return false;
    }
  }
  return true;
}

export class Ways {
  #hasHadAnswer = false;
  readonly #missingUntil = new Map<string, number>();
  readonly #scriptSentAt = new Map<string, number>();

  constructor(
    readonly pinned: Way | null,
    private readonly nodeOf: (key: Buffer) => string,
  ) {
    if (pinned !== null && !Object.hasOwn(ATTEMPTS, pinned)) {
      throw new TypeError(`way must be "module", "script", "native" or null, got "${pinned}"`);
    }
  }

  *serve(call: Call): Plan<RawPage> {
    const names = this.#attempts(call);
    const node = this.nodeOf(call.key);
    let failure: unknown;
    for (const name of names) {
      if (name !== names.at(-1) && performance.now() < (this.#missingUntil.get(`${node} ${name}`) ?? 0)) {
        continue;
      }
      try {
        if (name === "ZPAGE") {
          return yield* this.#byModule(call);
        }
        const page = yield* name.startsWith("EVAL")
          ? this.#byScript(name, node, call)
          : nativePage(call, name === "ZRANK");
        if (page) {
          return page;
        }
      } catch (error) {
        failure = error;
        if (kindOf(error) === "unavailable") {
          this.#missingUntil.set(`${node} ${name}`, performance.now() + RECHECK_MS);
        } else if (kindOf(error) !== "oldServer") {
          throw error;
        }
      }
    }
    throw call.has("SNAPSHOT") ? refusal("SNAPSHOT needs the module") : failure;
  }

  #attempts(call: Call): string[] {
    const names = this.pinned ? ATTEMPTS[this.pinned] : ANY_WAY;
    if (call.has("SNAPSHOT") && !call.has("FOLLOW")) {
      return names.filter((name) => name === "ZPAGE");
    }
    const option = obstacle(call);
    if (option && this.pinned === "native") {
      throw refusal(`syntax error, the native way cannot serve ${option}`);
    }
    return option ? names.filter((name) => name !== "ZRANGE" && name !== "ZRANK") : names;
  }

  *#byModule(call: Call): Plan<RawPage> {
    const replies = yield [call.forModule()];
    if (!isUnanswered(replies[0])) {
      this.#hasHadAnswer = true;
    } else if (!this.#hasHadAnswer && !this.pinned && (yield* hangsUp(call.key))) {
      throw refusal(HANGS_UP);
    }
    return readPage(successes(replies)[0] as Reply, call, "module");
  }

  *#byScript(name: string, node: string, call: Call): Plan<RawPage> {
    const askedAt = performance.now();
    let [reply] = yield [call.forScript(name, SHA)];
    // Of the calls that share a round, only the first sends the script's text to a node.
    if (kindOf(reply) === "noScript" && (this.#scriptSentAt.get(node) ?? -1) >= askedAt) {
      [reply] = yield [call.forScript(name, SHA)];
    }
    if (kindOf(reply) === "noScript") {
      this.#scriptSentAt.set(node, performance.now());
      // Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
      [reply] = yield [call.forScript(name.replace("SHA", ""), SCRIPT)];
    }
    return readPage(successes([reply])[0] as Reply, call, "script");
  }
}
