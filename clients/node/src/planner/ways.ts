// Serves a call of one slot in the best way that its node has, and remembers what each node lacks.

import { createHash } from "node:crypto";
import { InvalidCursorError } from "../errors.js";
import type { Way } from "../page.js";
import { SCRIPT } from "../script.js";
import type { Call } from "./call.js";
import { nativePage, obstacle } from "./native.js";
import { ask, asError, type Plan } from "./rounds.js";
import { type RawPage, readPage, type Reply } from "./rows.js";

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
// These match only at the start of an error, where no user's bytes can be.
const UNAVAILABLE =
  /^(ERR )?((unknown|unsupported) (\w+ )?command|command( \S+)? (is )?not (available|allowed|supported))|^NOPERM (this user|user \S+) has no permissions to run/i;
const SERVER_TOO_OLD = /^ERR \w+ needs Redis 7\.0/;

export class Ways {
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
        const page = yield* this.#attempt(name, node, call);
        if (page) {
          return page;
        }
      } catch (error) {
        const { message } = asError((failure = error));
        if (message.startsWith("ERR invalid cursor")) {
          throw new InvalidCursorError(message);
        } else if (UNAVAILABLE.test(message)) {
          this.#missingUntil.set(`${node} ${name}`, performance.now() + RECHECK_MS);
        } else if (name !== "ZPAGE" || !SERVER_TOO_OLD.test(message)) {
          break;
        }
      }
    }
    throw failure;
  }

  #attempts(call: Call): string[] {
    const option = obstacle(call);
    if (option && this.pinned === "native") {
      throw new TypeError(`the native way cannot serve ${option}`);
    }
    // Drivers send the commands that they know as reads to replicas.
    const unfit = call.onPrimary ? ["ZRANGE", "ZRANK", "EVALSHA_RO"] : option ? ["ZRANGE", "ZRANK"] : [];
    return (this.pinned ? ATTEMPTS[this.pinned] : ANY_WAY).filter((name) => !unfit.includes(name));
  }

  #attempt(name: string, node: string, call: Call): Plan<RawPage | null> {
    if (name === "ZPAGE") {
      return this.#byModule(call);
    }
    return name.startsWith("EVAL") ? this.#byScript(name, node, call) : nativePage(call, name === "ZRANK");
  }

  *#byModule(call: Call): Plan<RawPage> {
    return readPage(yield* ask<Reply>(call.forModule()), call, "module");
  }

  *#byScript(name: string, node: string, call: Call): Plan<RawPage> {
    const askedAt = performance.now();
    let [reply] = yield [call.forScript(name, SHA)];
    // Of the calls that share a round, only the first sends the script's text to a node.
    if (lacksScript(reply) && (this.#scriptSentAt.get(node) ?? -1) >= askedAt) {
      [reply] = yield [call.forScript(name, SHA)];
    }
    if (lacksScript(reply)) {
      this.#scriptSentAt.set(node, performance.now());
      // Unlike SCRIPT LOAD, this goes to the key's node, and a read-only user may run it.
      [reply] = yield [call.forScript(name.replace("SHA", ""), SCRIPT)];
    }
    if (reply instanceof Error) {
      throw reply;
    }
    return readPage(reply as Reply, call, "script");
  }
}

function lacksScript(reply: unknown): boolean {
  return reply instanceof Error && reply.message.startsWith("NOSCRIPT");
}
