// Gives one page, and gives it again whenever it differs.

import { isDeepStrictEqual } from "node:util";
import { InvalidCallError } from "../errors.js";
import { type Call, keyOf } from "./call.js";
import type { Planner } from "./planner.js";
import { Reader } from "./reader.js";
import type { Plan } from "./rounds.js";
import type { RawPage } from "./rows.js";

export class Watching extends Reader<RawPage> {
  override readonly isPaced = true;
  #shown: unknown;

  constructor(
    private readonly planner: Planner<unknown>,
    call: Call,
  ) {
    if (call.has("FOLLOW") || call.has("SNAPSHOT")) {
      throw new InvalidCallError("watch shows the keys as they are, so it takes neither follow nor snapshot");
    }
    super(planner.open(call));
  }

  *turn(): Plan<boolean> {
    const page = yield* this.planner.read(this.call);
    const contents = this.#contents(page);
    if (!isDeepStrictEqual(contents, this.#shown)) {
      this.#shown = contents;
      this.pages.push(page);
    }
    return false;
  }

  waitingRequest(): null {
    return null;
  }

  override keys(): Buffer[] {
    return [...this.call.keys, ...this.call.filters.flatMap((filter) => keyOf(filter) ?? [])];
  }

  /** This leaves out what the planner has read only for its own use. */
  #contents({ rows, cursor: next, info }: RawPage): unknown {
    const [hasScores, hasKeys] = [this.call.has("WITHSCORES"), this.call.has("WITHKEYS")];
    const shown = rows.map(({ member, score, rank, cursor, values, keys }) => [
      [member, hasScores && score, rank],
      [cursor, values, hasKeys && keys],
    ]);
    return [shown, next, { ...info }];
  }
}
