// Iterate over a sorted set with node-redis.
// Usage: node pages.js URL KEY
import process from "node:process";
import { createClient } from "redis";

/**
 * Yields the members of a whole walk.
 * @param {{ sendCommand(args: string[]): Promise<unknown> }} client
 * @param {string} key
 * @param {string[]} options such as "REV", "COUNT", "100"
 * @returns {AsyncGenerator<string>}
 */
async function* zpageIterator(client, key, ...options) {
  let cursor = "0";
  do {
    const reply = await client.sendCommand(["ZPAGE", key, "CURSOR", cursor, ...options]);
    const [next, members] = /** @type {[string, string[]]} */ (reply);
    yield* members;
    cursor = next;
  } while (cursor !== "0");
}

const [url, key] = process.argv.slice(2);
const client = await createClient({ url }).connect();
for await (const member of zpageIterator(client, key, "COUNT", "100")) {
  process.stdout.write(`${member}\n`);
}
await client.close();
