// Does what tests/clients asks on standard input. Its adapter.rs describes the exchange.
import assert from "node:assert";
import { Buffer } from "node:buffer";
import { once, setMaxListeners } from "node:events";
import { performance } from "node:perf_hooks";
import process from "node:process";
import { createInterface } from "node:readline";
import { InvalidCallError, InvalidCursorError, Pager, Position, SnapshotLostError } from "zpage";
import { connect } from "./connect.js";
import { execute } from "./relay.js";

const lines = createInterface(process.stdin)[Symbol.asyncIterator]();
const setup = JSON.parse((await lines.next()).value);
const { way, acrossSlots, secrets } = setup;
const WORDS = ["cursor", "before", "until", "min", "max", "due", "asOf"];

function inward(value) {
  if (typeof value !== "string") {
    return Array.isArray(value) ? value.map(inward) : value;
  }
  return setup.text ? Buffer.from(value, "latin1").toString() : Buffer.from(value, "latin1");
}

function outward(value) {
  assert(value === null || Buffer.isBuffer(value) !== setup.text);
  return value === null ? null : Buffer.from(value).toString("latin1");
}

function option([name, value]) {
  if (name === "where") {
    return [name, value.map(([pattern, test, operand]) => [inward(pattern), test, inward(operand)])];
  } else if (name === "keep" && value === "!") {
    return [name, () => assert.fail("keep failed")];
  } else if (name === "keep") {
    return [
      name,
      ({ member, values = [] }) => [member, ...values].some((each) => outward(each)?.includes(value)),
    ];
  }
  return [name, WORDS.includes(name) ? value : inward(value)];
}

const callOf = ({ keys, options }) => [inward(keys), Object.fromEntries(Object.entries(options).map(option))];
const scoreText = (score) => (Object.is(score, -0) ? "-0" : score?.toString());
const scoreOf = (text) => (text == null ? null : Number(text.replace("inf", "Infinity")));

function itemJson(item) {
  return {
    ...item,
    member: outward(item.member),
    score: scoreText(item.score),
    keys: item.keys?.map(outward),
    values: item.values?.map(outward),
  };
}

function pageJson({ items, cursor, done, info, gap, reset, caughtUp }) {
  assert.equal(done ?? false, cursor === null);
  return { items: items.map(itemJson), cursor, info, gap: gap || null, reset, caughtUp };
}

function errorJson(error) {
  const kinds = {
    invalidCursor: InvalidCursorError,
    invalidCall: InvalidCallError,
    snapshotLost: SnapshotLostError,
  };
  return { error: error.message, kind: Object.keys(kinds).find((kind) => error instanceof kinds[kind]) };
}

async function collect(walk) {
  const into = [];
  for await (const each of walk) {
    into.push(each);
  }
  return into;
}

const { client, lacks } = await connect(setup);
let pager, follower, block;

const zrange = (key, from) => client.zrange(key, from, "inf", "BYSCORE", "LIMIT", 0, 20, "WITHSCORES");

function startReaders(keys, options, request) {
  const [controller, pages] = [new globalThis.AbortController(), []];
  const { signal } = controller;
  setMaxListeners(Infinity, signal);
  async function read(own) {
    for await (const page of pager[request.do](own, { ...options, signal })) {
      pages.push(page);
      if (page.items.some(({ member }) => String(member) === "stall")) {
        await once(signal, "abort");
      }
    }
  }
  const done = Promise.all((request.each ? keys : [keys]).map(read));
  follower = { controller, pages, done };
  done.catch((error) => (follower.error = errorJson(error)));
}

const actions = {
  start() {
    pager = new Pager(client, { way, acrossSlots, secrets, buffers: !setup.text });
    return { lacks };
  },
  async page(keys, options) {
    const page = await pager.page(keys, options);
    assert(follower || page.way === pager.way);
    return { ...pageJson(page), way: page.way };
  },
  pages: async (keys, options) => ({ pages: (await collect(pager.pages(keys, options))).map(pageJson) }),
  items: async (keys, options) => ({ items: (await collect(pager.items(keys, options))).map(itemJson) }),
  async batch(keys, options, { calls }) {
    const results = await pager.batch(calls.map(callOf));
    return { results: results.map((each) => (each instanceof Error ? errorJson(each) : pageJson(each))) };
  },
  graphql: (keys, options, { query }) => execute(pager, keys, options, query),
  async time(keys, options, { times, zrangeFrom }) {
    const start = performance.now();
    while (times--) {
      await (zrangeFrom ? zrange(keys[0], zrangeFrom) : pager.page(keys, options));
    }
    return { seconds: (performance.now() - start) / 1000 };
  },
  follow: startReaders,
  watch: startReaders,
  changes: startReaders,
  followed: (keys, options, { from }) =>
    follower.error ?? {
      items: follower.pages
        .flatMap((page) => page.items)
        .slice(from)
        .map(itemJson),
    },
  "followed pages": () => follower.error ?? { pages: follower.pages.map(pageJson) },
  async cancel() {
    follower.controller.abort();
    await follower.done;
  },
  snapshot: ([key], { ttl, ...range }) =>
    new Promise((answer, refuse) => {
      const use = (frozen) =>
        new Promise((end, fail) => {
          Object.assign(block, { frozen, end, fail });
          answer({ size: frozen.size });
        });
      block = { done: pager.snapshot(key, use, { ...range, ttl: ttl && ttl * 1000 }) };
      block.done.catch(refuse);
    }),
  "frozen page": async (keys, options) => pageJson(await block.frozen.page(options)),
  "frozen items": async (keys, options) => ({
    items: (await collect(block.frozen.items(options))).map(itemJson),
  }),
  async leave(keys, options, { failing }) {
    (failing ? block.fail : block.end)(new Error("the application failed"));
    await block.done;
  },
  "read position"(keys, { cursor, scope }) {
    const at = Position.fromCursor(cursor, { secrets, scope });
    return (
      at && {
        score: scoreText(at.score),
        member: at.member.toString("latin1"),
        rev: at.rev,
        pin: scoreText(at.pin),
      }
    );
  },
  "write position"(keys, { scope }, { position: { score, member, rev = null, pin } }) {
    const parts = { score: scoreOf(score), member: Buffer.from(member, "latin1"), rev, pin: scoreOf(pin) };
    return { cursor: new Position(parts).toCursor({ secrets, scope }) };
  },
};

async function answer(request) {
  let result;
  try {
    result = await actions[request.do](...callOf(request), request);
  } catch (error) {
    result = errorJson(error);
  }
  process.stdout.write(`${JSON.stringify(result ?? {})}\n`);
}

await answer({ do: "start", keys: [], options: {} });
for await (const line of lines) {
  await answer(JSON.parse(line));
}
process.exit();
