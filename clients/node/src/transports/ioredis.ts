// ioredis, and iovalkey, which has its interface.

import type { Cluster, Command, Redis, RedisOptions } from "ioredis";
import type { Request } from "../planner/rounds.js";
import { slotOf } from "../planner/slots.js";
import type { NodeConnection, Transport } from "./transport.js";

export type IoredisClient = Redis | Cluster;

/**
 * To import the driver would make every bundler look for both. So this has `callBuffer` make a command, which
 * it hands to `sendCommand`, and takes the class from that.
 */
function commandClassOf(client: IoredisClient): typeof Command {
  const recorder = { options: {}, sendCommand: (command: Command) => command.constructor };
  return client.callBuffer.bind(recorder)("PING") as unknown as typeof Command;
}

function isCluster(client: IoredisClient): client is Cluster {
  return client.isCluster;
}

const PATIENT = { commandTimeout: undefined, socketTimeout: undefined, enableOfflineQueue: true };

function connectionBeside(node: Redis, onLoss: () => void): NodeConnection {
  const settings = { ...PATIENT, protocol: 2, keyPrefix: "", lazyConnect: false, retryStrategy: () => null };
  const own = node.duplicate({
    ...settings,
    replyMapping: undefined,
    enableAutoPipelining: false,
  } as RedisOptions);
  own.on("error", () => {}).on("close", onLoss);
  return {
    send: (name, args) => own.callBuffer(name, args),
    subscribe: (channel, hear) => own.on("messageBuffer", (_, message) => hear(message)).subscribe(channel),
    close: () => own.disconnect(),
  };
}

export function ioredis(client: IoredisClient, keyPrefix?: string | Buffer): Transport {
  const DriverCommand = commandClassOf(client);

  // ioredis finds keys and reads in a table of its own, so it has to be told both. That table has names
  // in lower case, so one in upper case stays on the primary.
  async function send(target: IoredisClient, { name, args, key, readOnly }: Request): Promise<unknown> {
    const command = new DriverCommand(readOnly ? name.toLowerCase() : name, args, { readOnly });
    command.getKeys = () => [key];
    return await target.sendCommand(command);
  }

  return {
    isCluster: isCluster(client),
    keyPrefix: Buffer.from(keyPrefix ?? client.options.keyPrefix ?? ""),
    readsClusterReplicas: () => isCluster(client) && client.options.scaleReads !== "master",
    nodeOf: (key) => (isCluster(client) && client.slots[slotOf(key)]?.[0]) || "",
    send: (request) => send(client, request),
    isClosed: () => client.status === "end",
    open() {
      const own = isCluster(client)
        ? client.duplicate([], {
            enableOfflineQueue: true,
            redisOptions: { ...client.options.redisOptions, ...PATIENT },
          })
        : client.duplicate(PATIENT);
      own.on("error", () => {});
      return { send: (request) => send(own, request), close: () => own.disconnect() };
    },
    openerOf(key) {
      const isPrimary = ({ options }: Redis) => `${options.host}:${options.port}` === this.nodeOf(key);
      const node = isCluster(client) ? client.nodes("all").find(isPrimary) : client;
      return node
        ? Promise.resolve((onLoss) => connectionBeside(node, onLoss))
        : Promise.reject(new Error("no node is known for the key"));
    },
  };
}
