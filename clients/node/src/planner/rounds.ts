// The planner does no I/O. A plan is a generator: it yields a round of requests, is given their replies,
// and in the end returns its result.

import { kindOf } from "./spec.js";

export type Argument = string | Buffer;

export interface Request {
  name: string;
  args: Argument[];
  /** The request goes to this key's node. */
  key: Buffer;
  /** Whether a replica may serve it. */
  readOnly: boolean;
  /** Whether it reads other keys too, besides those whose values it returns. */
  hasOtherKeys?: boolean;
}

/** It is given a reply or an `Error` for each request that it has yielded. */
export type Plan<T> = Generator<Request[], T, unknown[]>;

export function read(name: string, key: Buffer, args: (Argument | number)[] = []): Request {
  const words = args.map((arg) => (typeof arg === "number" ? String(arg) : arg));
  return { name, args: [key, ...words], key, readOnly: true };
}

/** A round of one request, which fails if that does. */
export function* ask<T>(request: Request): Plan<T> {
  return (yield* askAll<T>([request]))[0]!;
}

export function* askAll<T>(requests: Request[]): Plan<T[]> {
  return successes((yield requests) as (T | Error)[]);
}

/** The reply, or null in place of an error of this kind. */
export function* askUnless<T>(kind: string, request: Request): Plan<T | null> {
  const [reply] = yield [request];
  return kindOf(reply) === kind ? null : successes([reply as T | Error])[0]!;
}

export function successes<T>(outcomes: (T | Error)[]): T[] {
  for (const outcome of outcomes) {
    if (outcome instanceof Error) {
      throw outcome;
    }
  }
  return outcomes as T[];
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown), { cause: thrown });
}

/** Runs plans in shared rounds, and gives each one's result or error. */
export function* each<T>(plans: Plan<T>[]): Plan<(T | Error)[]> {
  const outcomes = new Array<T | Error>(plans.length);
  let running = plans.map((plan, index) => ({ plan, index, from: 0, to: 0 }));
  let replies: unknown[] = [];
  for (;;) {
    const round: Request[] = [];
    running = running.flatMap(({ plan, index, from, to }) => {
      try {
        const step = plan.next(replies.slice(from, to));
        if (!step.done) {
          const start = round.length;
          step.value.forEach((request) => round.push(request));
          return [{ plan, index, from: start, to: round.length }];
        }
        outcomes[index] = step.value;
      } catch (error) {
        outcomes[index] = asError(error);
      }
      return [];
    });
    if (running.length === 0) {
      return outcomes;
    }
    replies = yield round;
  }
}

/** The same, but it fails if any of the plans does. */
export function* together<T>(plans: Plan<T>[]): Plan<T[]> {
  return successes(yield* each(plans));
}
