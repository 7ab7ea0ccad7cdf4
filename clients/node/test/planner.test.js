// The planner against a simulated cluster, with no server.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import test from "node:test";
import { Redis } from "ioredis";
import { createClient } from "redis";
import { Pager } from "../dist/esm/index.js";
import { callOf } from "../dist/esm/options.js";
import { decode, encode } from "../dist/esm/planner/cursor.js";
import { Planner } from "../dist/esm/planner/planner.js";
import { slotOf } from "../dist/esm/planner/slots.js";

const KEYS = ["a", "b", "c", "{a}1", "{a}2", "d", "e"];
const DRIVER = { isCluster: true, keyPrefix: Buffer.alloc(0), nodeOf: (key) => `${slotOf(key) % 3}` };
const OUTAGE = new Error("down");

function run(plan, answer) {
  let step = plan.next([]);
  while (!step.done) {
    step = plan.next(step.value.map(answer));
  }
  return step.value;
}

/**
 * An entry is a string of its one-digit score and its member, and so sorts as the server sorts it. A writer and
 * outages strike between any two requests. The writer's members end in a plus.
 */
class Cluster {
  constructor(seed) {
    this.state = seed + 1;
    this.stable = Array.from({ length: this.below(30) }, (_, n) => `${this.below(4)}${n}`).sort();
    this.sets = Object.fromEntries(KEYS.map((key) => [key, new Set()]));
    for (const entry of this.stable) {
      [1, 2].slice(this.below(2)).forEach(() => this.sets[this.pick(KEYS)].add(entry));
    }
    this.muted = this.stable.filter(() => this.below(10) < 3).map((entry) => entry.slice(1));
  }

  below(limit) {
    this.state = (this.state * 48271) % 2147483647;
    return this.state % limit;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  answer({ name, args, key }) {
    const [set, churn] = [this.sets[this.pick(KEYS)], `${this.below(4)}${this.below(4)}+`];
    if (!set.delete(churn)) {
      set.add(churn);
    }
    const words = args.map(String);
    if (this.below(500) === 0) {
      return OUTAGE;
    } else if (name === "TYPE") {
      return "set";
    } else if (name === "SMISMEMBER") {
      return words.slice(1).map((member) => Number(this.muted.includes(member)));
    }
    const keys = words.splice(0, name === "ZPAGE" ? 1 : Number(words.shift()));
    keys.forEach((each) => assert.equal(slotOf(Buffer.from(each)), slotOf(key)));
    return this.page(keys, words);
  }

  page(keys, words) {
    const option = (name) => (words.includes(name) ? words[words.indexOf(name) + 1] : undefined);
    const descending = words.includes("REV") !== words.includes("BEFORE");
    const start = option("CURSOR") ?? option("BEFORE") ?? "0";
    const at = start !== "0" && `${decode(start).score}${decode(start).member}`;
    const ahead = [...new Set(keys.flatMap((key) => [...this.sets[key]]))]
      .filter((entry) => !(entry[0] < option("MIN") || entry[0] > option("MAX")))
      .filter((entry) => !at || (descending ? entry < at : entry > at))
      .sort((first, second) => (first < second === descending ? 1 : -1));
    const excluded = words.includes("EXCEPT") ? words.slice(words.indexOf("EXCEPT") + 2) : [];
    let [rows, edge] = [[], "0"];
    for (const [index, entry] of ahead.entries()) {
      const [member, score] = [Buffer.from(entry.slice(1)), Number(entry[0])];
      if (!excluded.includes(entry.slice(1))) {
        rows.push([member, score]);
      }
      if (rows.length === Number(option("COUNT")) || index + 1 === Number(option("MAXSCAN"))) {
        edge = index + 1 < ahead.length ? encode({ score, member }, words.includes("REV"), null) : "0";
        break;
      }
    }
    return [edge, words.includes("BEFORE") ? rows.reverse() : rows];
  }
}

function checkWalk(seed) {
  const [cluster, planner] = [new Cluster(seed), new Planner(DRIVER, String, { acrossSlots: true })];
  const { muted } = cluster;
  const [rev, before] = [cluster.pick([false, true]), cluster.pick([null, "0"])];
  const [count, maxScan] = [cluster.pick([1, 3, 8]), cluster.pick([null, null, 1, 2, 5])];
  const filter = cluster.pick([
    { notIn: "muted" },
    { except: muted },
    { keep: ({ member }) => !muted.includes(member) },
  ]);
  const seen = [];
  for (let call = callOf(planner, KEYS, { rev, before, count, maxScan, ...filter }); call;) {
    try {
      const page = run(planner.page(call), (request) => cluster.answer(request));
      assert(page.done || maxScan || page.items.length === count, `seed ${seed}`);
      seen.push(...(before ? page.items.reverse() : page.items).map((item) => item.member));
      call = call.next(page.cursor);
      assert.equal(call === null, page.done, `seed ${seed}`);
    } catch (error) {
      assert.equal(error, OUTAGE);
    }
  }
  const expected = cluster.stable.map((entry) => entry.slice(1)).filter((member) => !muted.includes(member));
  const stayed = seen.filter((member) => !member.endsWith("+"));
  assert.deepEqual(stayed, rev === Boolean(before) ? expected : expected.reverse(), `seed ${seed}`);
}

test("a walk across slots gives what stayed once and in order", () => {
  for (let seed = 0; seed < 2000; seed++) {
    checkWalk(seed);
  }
});

test("a host may refuse a command in its own words", () => {
  for (const refusal of [
    "ERR unknown command 'ZPAGE', with args beginning with: 'k'",
    "ERR Command is not available: 'ZPAGE'. See the list of commands",
    "ERR unsupported command 'ZPAGE'",
    "NOPERM User app has no permissions to run the 'zpage' command",
  ]) {
    const [planner, sent] = [new Planner(DRIVER, String), []];
    const answer = ({ name }) => (sent.push(name) && name === "EVALSHA" ? ["0", []] : new Error(refusal));
    [1, 2].forEach(() => run(planner.page(callOf(planner, "k", { withRanks: true })), answer));
    assert.deepEqual(sent, ["ZPAGE", "EVALSHA_RO", "EVALSHA", "EVALSHA"]);
  }
});

test("a pipeline is refused as the client", () => {
  const ioredis = new Redis({ lazyConnect: true });
  for (const pipeline of [ioredis.pipeline(), createClient().multi()]) {
    assert.throws(() => new Pager(pipeline), /batch/);
  }
});
