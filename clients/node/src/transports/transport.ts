import type { Driver } from "../planner/planner.js";
import { type Argument, asError, type Plan, type Request } from "../planner/rounds.js";

/** Sends a request to its key's node, as it is. The reply's strings are buffers. */
type Send = (request: Request) => Promise<unknown>;

/** A connection that the application does not use. */
export interface DedicatedConnection {
  send: Send;
  close(): void;
}

/** A connection to one node, in RESP2, where a notice is a plain message. It does not reconnect. */
export interface NodeConnection {
  send(name: string, args: Argument[]): Promise<unknown>;
  subscribe(channel: string, hear: (message: unknown) => void): Promise<unknown>;
  close(): void;
}

export type Opener = (onLoss: () => void) => NodeConnection;

/** What a pager needs of a client. */
export interface Transport extends Driver {
  send: Send;
  /** Fills in `keyPrefix` where the client does not show it. It is absent once that is known. */
  learnKeyPrefix?(keys: Argument | readonly Argument[]): Promise<void>;
  /** Whether the client has stopped for good, so that to try again is of no use. */
  isClosed(): boolean;
  /** Null if the client cannot open another connection. */
  open(): DedicatedConnection | null;
  /** Opens connections to the primary of `key`. It is null if the client does not show how. */
  openerOf(key: Buffer): Promise<Opener | null>;
}

/** The drivers pipeline by node whatever is sent without waiting in between. */
export async function run<T>(transport: Pick<Transport, "send">, plan: Plan<T>): Promise<T> {
  let step = plan.next([]);
  while (!step.done) {
    const replies = step.value.map((request) => transport.send(request).catch(asError));
    step = plan.next(replies.length === 1 ? [await replies[0]] : await Promise.all(replies));
  }
  return step.value;
}
