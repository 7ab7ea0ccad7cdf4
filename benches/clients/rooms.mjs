// Follows many rooms with ioredis. rooms.rs drives it, and rooms.py is the same in Python.
import { createInterface } from "node:readline";
import Redis from "ioredis";
import { Pager } from "zpage";

const [port, rooms, isCluster] = process.argv.slice(2).map(Number);
const address = { host: "127.0.0.1", port };
const pager = new Pager(isCluster ? new Redis.Cluster([address]) : new Redis(address));
const delays = [];

async function start(room) {
  const pages = pager.follow(`room:${room}`, { backlog: 20 });
  await pages.next();
  void (async () => {
    for await (const { items } of pages) {
      delays.push(...items.map(({ member }) => performance.timeOrigin + performance.now() - Number(member)));
    }
  })();
}

function report() {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const median = delays.toSorted((a, b) => a - b)[delays.length >> 1] ?? 0;
  console.log((userCPUTime + systemCPUTime) / 1e6, maxRSS / 1e3, delays.length, median);
}

await Promise.all(Array.from({ length: rooms }, (_, room) => start(room)));
report();
createInterface(process.stdin).on("line", report);
