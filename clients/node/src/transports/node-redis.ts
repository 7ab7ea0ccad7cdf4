import type { Request } from "../planner/rounds.js";
import { slotOf } from "../planner/slots.js";
import type { Transport } from "./transport.js";

/** A client, a pool, a cluster or a Sentinel client, from version 4 on. */
export interface NodeRedisClient {
  /** Only a plain client shows its key prefix in public. This is the one place where all have it. */
  _keyPrefix?: string | Buffer;
  /** The first clusters of version 4 lack it. */
  isOpen?: boolean;
  sendCommand(...args: unknown[]): Promise<unknown>;
  /** Only a cluster has it. */
  getSlotMaster?(slot: number): { id: string };
  /** Only a Sentinel client has it. */
  getSentinelNode?: unknown;
  /** A pool lacks it. */
  duplicate?(overrides: object): NodeRedisClient;
  on(event: "error", listener: () => void): void;
  connect(): Promise<unknown>;
  /** Version 5 renamed `disconnect` to this. */
  destroy?(): unknown;
  disconnect(): Promise<unknown>;
}

/**
 * Version 4 reads the first option, and later ones the second. That is keyed by the byte that starts a type in
 * the protocol, and replaces the application's own mapping. Doubles come as text, because version 5 reads some
 * of them a bit off.
 */
const RAW = {
  returnBuffers: true,
  typeMapping: { ["$".charCodeAt(0)]: Buffer, ["%".charCodeAt(0)]: Array, [",".charCodeAt(0)]: String },
};

async function send(client: NodeRedisClient, { name, args, key, readOnly }: Request): Promise<unknown> {
  const route = client.getSlotMaster ? [key, readOnly] : client.getSentinelNode ? [readOnly] : [];
  return await client.sendCommand(...route, [name, ...args], RAW);
}

function nodeOf(client: NodeRedisClient, key: Buffer): string {
  try {
    return client.getSlotMaster?.(slotOf(key)).id ?? "";
  } catch {
    // No node is known for the slot, which the request will report.
    return "";
  }
}

async function close(client: NodeRedisClient): Promise<void> {
  await (client.destroy ? client.destroy() : client.disconnect());
}

export function nodeRedis(client: NodeRedisClient): Transport {
  return {
    isCluster: "getSlotMaster" in client,
    keyPrefix: Buffer.from(client._keyPrefix ?? ""),
    nodeOf: (key) => nodeOf(client, key),
    send: (request) => send(client, request),
    isClosed: () => client.isOpen === false,
    open() {
      const own = client.duplicate?.({ clientSideCache: undefined, minimizeConnections: true });
      if (!own) {
        return null;
      }
      own.on("error", () => {});
      const ready = own.connect();
      const closeQuietly = () => close(own).catch(() => {});
      return {
        send: (request) => ready.then(() => send(own, request)),
        // A connection that is still being made would outlive the first attempt.
        close: () => void closeQuietly().then(() => ready.then(closeQuietly, () => {})),
      };
    },
  };
}
