import type { Argument, Request } from "../planner/rounds.js";
import { slotOf } from "../planner/slots.js";
import { willRecur } from "../planner/spec.js";
import type { NodeConnection, Transport } from "./transport.js";

/** A client, a pool, a cluster or a Sentinel client, from version 4 on. */
export interface NodeRedisClient {
  /** Only a plain client has options. */
  options?: { keyPrefix?: string | Buffer; socket?: object };
  /** Version 4 lacks it, and has no key prefix either. */
  withTypeMapping?: unknown;
  /** A cluster lists its replicas only if it reads from them. Its first versions lack the list. */
  replicas?: unknown[];
  eval(script: string, options: { keys: Argument[] }): Promise<Argument>;
  evalRo(script: string, options: { keys: Argument[] }): Promise<Argument>;
  /** The first clusters of version 4 lack it. */
  isOpen?: boolean;
  sendCommand(...args: unknown[]): Promise<unknown>;
  /** Only a cluster client has this method. */
  getSlotMaster?(slot: number): { id: string; client?: NodeRedisClient };
  /** A cluster has this method from version 4.6, since it may connect to a node only when that is needed. */
  nodeClient?(node: object): NodeRedisClient | Promise<NodeRedisClient>;
  /** Only a pool has this method. */
  execute?(use: (client: NodeRedisClient) => NodeRedisClient): Promise<NodeRedisClient>;
  subscribe(channel: string, hear: (message: unknown) => void, wantsBuffers: true): Promise<unknown>;
  /** Only a Sentinel client has this method. */
  getSentinelNode?: unknown;
  /** A pool lacks this method. */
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

/** Connects a duplicate, and gives a way to close it. */
function connected(own: NodeRedisClient, onLoss: () => void): { ready: Promise<unknown>; close: () => void } {
  own.on("error", onLoss);
  const ready = own.connect();
  ready.catch(onLoss);
  const close = async () => await (own.destroy ? own.destroy() : own.disconnect());
  const closeQuietly = () => close().catch(() => {});
  // A connection that is still being made would outlive the first attempt.
  return { ready, close: () => void closeQuietly().then(() => ready.then(closeQuietly, () => {})) };
}

/** The plain client that reaches the primary of `key`. A Sentinel client shows none. */
async function primaryOf(client: NodeRedisClient, key: Buffer): Promise<NodeRedisClient | null> {
  const node = client.getSlotMaster?.(slotOf(key));
  if (node) {
    return (await client.nodeClient?.(node)) ?? node.client!;
  }
  return client.getSentinelNode ? null : ((await client.execute?.((pooled) => pooled)) ?? client);
}

function connectionBeside(node: NodeRedisClient, onLoss: () => void): NodeConnection {
  const socket = {
    ...node.options?.socket,
    socketTimeout: undefined,
    reconnectStrategy: () => new Error("lost"),
  };
  const own = node.duplicate!({
    RESP: 2,
    clientSideCache: undefined,
    maintNotifications: "disabled",
    socket,
  });
  const { ready, close } = connected(own, onLoss);
  return {
    send: (name, args) => ready.then(() => own.sendCommand([name, ...args], RAW)),
    subscribe: (channel, hear) => own.subscribe(channel, hear, true),
    close,
  };
}

/**
 * A cluster, a pool and a Sentinel client do not show their key prefix. A plain client shows the option even in a
 * version that ignores it. So a script tells what a key has become.
 */
async function keyPrefixOf(client: NodeRedisClient, key: Argument): Promise<Buffer> {
  const args = ["return KEYS[1]", { keys: [key] }] as [string, { keys: Argument[] }];
  try {
    const stored = String(await client.evalRo(...args).catch(() => client.eval(...args)));
    return Buffer.from(stored.slice(0, stored.length - String(key).length));
  } catch (cause) {
    const advice =
      'give the Pager this client\'s keyPrefix, which is "" if it has none: no script may run to find it';
    throw willRecur(cause) ? new TypeError(advice, { cause }) : cause;
  }
}

export function nodeRedis(client: NodeRedisClient, keyPrefix?: string | Buffer): Transport {
  async function learnKeyPrefix(keys: Argument | readonly Argument[]): Promise<void> {
    const [key] = [keys].flat();
    if (key !== undefined) {
      transport.keyPrefix = await keyPrefixOf(client, key);
      delete transport.learnKeyPrefix;
    }
  }
  const mayHavePrefix =
    Boolean(client.withTypeMapping) && (!client.options || Boolean(client.options.keyPrefix));
  const transport: Transport = {
    isCluster: "getSlotMaster" in client,
    keyPrefix: Buffer.from(keyPrefix ?? ""),
    ...(keyPrefix === undefined && mayHavePrefix && { learnKeyPrefix }),
    readsClusterReplicas: () => "getSlotMaster" in client && client.replicas?.length !== 0,
    nodeOf: (key) => nodeOf(client, key),
    send: (request) => send(client, request),
    isClosed: () => client.isOpen === false,
    open() {
      const own = client.duplicate?.({ clientSideCache: undefined, minimizeConnections: true });
      if (!own) {
        return null;
      }
      const { ready, close } = connected(own, () => {});
      return { send: (request) => ready.then(() => send(own, request)), close };
    },
    async openerOf(key) {
      const node = await primaryOf(client, key);
      return node && ((onLoss) => connectionBeside(node, onLoss));
    },
  };
  return transport;
}
