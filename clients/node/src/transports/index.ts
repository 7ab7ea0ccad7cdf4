import { ioredis, type IoredisClient } from "./ioredis.js";
import { nodeRedis, type NodeRedisClient } from "./node-redis.js";
import type { Transport } from "./transport.js";

/** A client of ioredis, iovalkey or node-redis. It is named by its shape, since only one of them is installed. */
export interface Client {
  sendCommand(...args: never[]): unknown;
}

export function transportOf(client: Client, keyPrefix?: string | Buffer): Transport {
  if ("exec" in client && !("connect" in client)) {
    throw new TypeError(
      "a pager cannot run in a pipeline or a transaction: give it the client, and use batch",
    );
  } else if ("callBuffer" in client) {
    return ioredis(client as unknown as IoredisClient, keyPrefix);
  } else if ("zRange" in client) {
    return nodeRedis(client as unknown as NodeRedisClient, keyPrefix);
  }
  throw new TypeError("zpage needs a client of ioredis, iovalkey or node-redis, and not one in legacy mode");
}
