// Tells a pager's readers when their keys are written, by the servers' client tracking.
//
// Each node has a listener with two connections. One subscribes to the notices. The other has tracking on, and asks
// whether a key exists, after which the server tells of the next write to it, once. A notice is only a hint to read,
// so one that is lost costs time and never an entry.

import { identity } from "./planner/order.js";
import { slotOf } from "./planner/slots.js";
import { kindOf, willRecur } from "./planner/spec.js";
import type { NodeConnection, Transport } from "./transports/transport.js";
import { PATIENCE_MS } from "./waiter.js";

const FIRST_REST_MS = 1000;
const LONGEST_REST_MS = 30_000;
const DENIED_MS = 300_000;

/**
 * The outcome of asking for a notice. If it is denied, none will come, so the reader may wait on a connection of its
 * own. A failure may pass, so the reader polls meanwhile.
 */
export type Hearing = "told" | "denied" | "failed";

export interface Subscription {
  ask(): Promise<Hearing>;
  /** A write has come with no notice. Behind some proxies none ever comes, and elsewhere a line is dead. */
  doubt(since: number): void;
  close(): void;
}

/** It has connections only while it has readers. */
export class Notices {
  hasHeard = false;
  readonly #bells = new Map<string, Set<() => void>>();
  readonly #listeners = new Map<string, Listener>();

  constructor(private readonly transport: Transport) {}

  subscribe(keys: Buffer[], bell: () => void): Subscription {
    const [named, bySlot] = [new Map(keys.map((key) => [identity(key), key])), new Map<number, Buffer[]>()];
    for (const [name, key] of named) {
      const slot = this.transport.isCluster ? slotOf(key) : 0;
      bySlot.set(slot, [...(bySlot.get(slot) ?? []), key]);
      this.#bells.set(name, (this.#bells.get(name) ?? new Set()).add(bell));
    }
    const slots = [...bySlot.values()];
    let asked: Listener[] = [];
    return {
      ask: async () => {
        asked = slots.map(([key]) => this.#listenerOf(key!));
        const outcomes = await Promise.all(asked.map((listener, at) => listener.ask(slots[at]!)));
        return outcomes.includes("failed") ? "failed" : outcomes.includes("denied") ? "denied" : "told";
      },
      doubt: (since) =>
        asked.filter(({ heardAt }) => heardAt < since).forEach((listener) => listener.fail(!this.hasHeard)),
      close: () => this.#leave([...named.keys()], bell),
    };
  }

  /** Null stands for all keys. */
  ring(keys: Buffer[] | null): void {
    for (const name of keys?.map(identity) ?? this.#bells.keys()) {
      this.#bells.get(name)?.forEach((bell) => bell());
    }
  }

  #listenerOf(key: Buffer): Listener {
    const node = this.transport.nodeOf(key);
    let listener = this.#listeners.get(node);
    if (!listener || (listener.failure && performance.now() >= listener.restsUntil)) {
      const rest = listener ? Math.min(2 * listener.rest, LONGEST_REST_MS) : FIRST_REST_MS;
      listener = new Listener(this, this.transport, key, rest);
      this.#listeners.set(node, listener);
    }
    return listener;
  }

  #leave(names: string[], bell: () => void): void {
    for (const name of names) {
      if (this.#bells.get(name)?.delete(bell) && this.#bells.get(name)?.size === 0) {
        this.#bells.delete(name);
      }
    }
    if (this.#bells.size === 0) {
      this.#listeners.forEach((listener) => listener.fail(false));
      this.#listeners.clear();
    }
  }
}

/** One attempt to hear a node. Once it has failed, it stays to keep the next attempt back. */
class Listener {
  failure: Hearing | null = null;
  heardAt = -Infinity;
  restsUntil = 0;
  readonly #connections: NodeConnection[] = [];
  readonly #tracker: Promise<NodeConnection | null>;
  /** A driver need not settle a command whose connection has been closed, so a failure ends these by itself. */
  readonly #pending = new Set<() => void>();
  #isUp = false;

  constructor(
    private readonly notices: Notices,
    transport: Transport,
    key: Buffer,
    public rest: number,
  ) {
    this.#tracker = this.#connect(transport, key).catch((error) => (this.fail(willRecur(error)), null));
  }

  async ask(keys: Buffer[]): Promise<Hearing> {
    if (this.failure) {
      return this.failure;
    }
    const timer = setTimeout(() => this.fail(false), PATIENCE_MS);
    let giveUp = (): void => {};
    try {
      await new Promise((resolve, reject) => {
        this.#pending.add((giveUp = () => resolve(null)));
        this.#tracker.then((tracker) => tracker?.send("EXISTS", keys)).then(resolve, reject);
      });
      return this.failure ?? "told";
    } catch (error) {
      // A redirection says nothing against the node.
      if (kindOf(error) !== "otherNode") {
        this.fail(willRecur(error));
      }
      return this.failure ?? "failed";
    } finally {
      clearTimeout(timer);
      this.#pending.delete(giveUp);
    }
  }

  fail(isDenied: boolean): void {
    this.#connections.splice(0).forEach((connection) => connection.close());
    if (!this.failure) {
      this.failure = isDenied ? "denied" : "failed";
      this.restsUntil = performance.now() + (isDenied ? DENIED_MS : this.rest);
      this.#pending.forEach((giveUp) => giveUp());
      this.notices.ring(this.#isUp ? null : []);
    }
  }

  async #connect(transport: Transport, key: Buffer): Promise<NodeConnection | null> {
    const open = await transport.openerOf(key);
    if (!open || this.failure) {
      this.fail(true);
      return null;
    }
    const [subscriber, tracker] = [open(() => this.fail(false)), open(() => this.fail(false))];
    this.#connections.push(subscriber, tracker);
    const id = String(await subscriber.send("CLIENT", ["ID"]));
    await subscriber.subscribe("__redis__:invalidate", (keys) => {
      this.heardAt = performance.now();
      this.notices.hasHeard = true;
      this.notices.ring(Array.isArray(keys) ? (keys as Buffer[]) : null);
    });
    await tracker.send("CLIENT", ["TRACKING", "ON", "REDIRECT", id]);
    this.#isUp = true;
    this.rest = FIRST_REST_MS;
    return tracker;
  }
}
