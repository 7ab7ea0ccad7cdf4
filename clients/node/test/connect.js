// Connects as the first line of the adapter's exchange says.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

async function ioredis(name, { port, protocol, cluster, sentinel, replicas, keyPrefix, text }) {
  const Redis = require(name);
  const address = { host: "127.0.0.1", port };
  // Each of its two reply mappings gets half of the runs.
  const redisOptions = { protocol, keyPrefix, replyMapping: text && protocol === 3 ? "resp3" : "legacy" };
  const client = cluster
    ? new Redis.Cluster([address], { redisOptions, keyPrefix, scaleReads: replicas ? "slave" : "master" })
    : new Redis({ ...(sentinel ? { sentinels: [address], name: "main" } : address), ...redisOptions });
  await client.on("error", () => {}).ping();
  return { client, lacks: [] };
}

async function nodeRedis({ port, protocol, cluster, sentinel, replicas, keyPrefix }) {
  const { createClient, createCluster, createSentinel } = require("redis");
  const major = parseInt(require("redis/package.json").version);
  const lacks = [major < 6 && "keyPrefix", major < 5 && "sentinel"].filter(Boolean);
  const [socket, shared] = [
    { host: "127.0.0.1", port },
    { RESP: protocol, keyPrefix },
  ];
  let client = createClient({ socket, ...shared });
  if (cluster) {
    client = createCluster({ rootNodes: [{ socket }], useReplicas: replicas, ...shared });
  } else if (sentinel && createSentinel) {
    client = createSentinel({ name: "main", sentinelRootNodes: [socket], ...shared });
  }
  await client.on("error", () => {}).connect();
  return { client, lacks };
}

export function connect(setup) {
  const name = setup.driver.replace("node_", "");
  return name === "redis" ? nodeRedis(setup) : ioredis(name, setup);
}
