"""Does what tests/clients asks on standard input. Its adapter.rs describes the exchange."""

import asyncio
import gc
import inspect
import json
import re
import sys
import threading
import time
from contextlib import AsyncExitStack
from dataclasses import asdict
from importlib import import_module

SETUP = json.loads(sys.stdin.readline())
# The drivers use hiredis wherever they can import it.
if "hiredis" not in SETUP["driver"]:
    sys.modules["hiredis"] = None
zpage = import_module("zpage")
IS_ASYNC = SETUP["driver"].endswith("asyncio")
PACKAGE = "valkey" if "valkey" in SETUP["driver"] else "redis"
WORDS = {"cursor", "before", "until", "min", "max", "due", "asOf"}
KINDS = {
    "invalidCursor": zpage.InvalidCursorError,
    "invalidCall": zpage.InvalidCallError,
    "snapshotLost": zpage.SnapshotLostError,
}


def inward(value):
    if isinstance(value, list):
        return [inward(part) for part in value]
    if not isinstance(value, str):
        return value
    data = value.encode("latin-1")
    return data.decode("utf-8", "surrogateescape") if SETUP["text"] else data


def outward(value):
    if value is None:
        return None
    assert isinstance(value, str if SETUP["text"] else bytes)
    return (value.encode("utf-8", "surrogateescape") if SETUP["text"] else value).decode("latin-1")


def fail_to_connect(item):
    raise import_module(PACKAGE).ConnectionError("keep failed")


def option(name, value):
    if name == "where":
        return [zpage.Where(inward(pattern), test, inward(operand)) for pattern, test, operand in value]
    if name in ("poll", "lookBack"):
        return value / 1000
    if name == "keep" and value == "!":
        return fail_to_connect
    if name == "keep":
        return lambda item: any(value in (outward(each) or "") for each in (item.member, *item.values))
    return value if name in WORDS else inward(value)


def call_of(request):
    def snake(name):
        return name + "_" if name in ("in", "except") else re.sub("([A-Z])", r"_\1", name).lower()

    options = {snake(name): option(name, value) for name, value in request["options"].items()}
    return inward(request["keys"]), options


def item_json(item):
    return {
        "member": outward(item.member),
        "score": None if item.score is None else repr(item.score),
        "rank": item.rank,
        "cursor": item.cursor,
        "keys": list(map(outward, item.keys)),
        "values": list(map(outward, item.values)),
    }


def page_json(page):
    if isinstance(page, zpage.ChangesPage):
        items = list(map(item_json, page.items))
        return {"items": items, "cursor": page.cursor, "reset": page.reset, "caughtUp": page.caught_up}
    assert page.done == (page.cursor is None)
    info = page.info and {re.sub("_(.)", lambda m: m[1].upper(), k): v for k, v in asdict(page.info).items()}
    return {
        "items": [item_json(item) for item in page.items],
        "cursor": page.cursor,
        "info": info,
        "gap": page.gap or None,
    }


def error_json(error):
    if isinstance(error, AssertionError):
        raise error
    return {
        "error": str(error),
        "kind": next((kind for kind, type_ in KINDS.items() if isinstance(error, type_)), None),
    }


def connect():
    library, name = import_module(PACKAGE + ".asyncio" * IS_ASYNC), PACKAGE.title()
    address = {"host": "127.0.0.1", "port": SETUP["port"]}
    settings = {"protocol": SETUP["protocol"], "decode_responses": SETUP["text"]}
    if SETUP["sentinel"]:
        return library.Sentinel([tuple(address.values())]).master_for("main", **settings)
    if SETUP["driver"] == "python_caching":
        return library.Redis(**address, **settings, cache_config=import_module("redis.cache").CacheConfig())
    if SETUP.get("defaultPool") and not SETUP["cluster"]:
        return getattr(library, name)(**address, **settings)
    if not SETUP["cluster"]:
        pool = library.BlockingConnectionPool(**address, **settings, max_connections=1)
        return getattr(library, name)(connection_pool=pool)
    strategies = getattr(import_module(PACKAGE + ".cluster"), "LoadBalancingStrategy", None)
    if SETUP["replicas"] and strategies:
        settings["load_balancing_strategy"] = strategies.RANDOM_REPLICA
    elif SETUP["replicas"]:
        settings["read_from_replicas"] = True
    return getattr(library, name + "Cluster")(**address, **settings)


async def result(outcome):
    return await outcome if inspect.isawaitable(outcome) else outcome


async def collect(walk):
    return [each async for each in walk] if IS_ASYNC else list(walk)


class Readers:
    def __init__(self, read, calls, options):
        self.items, self.pages, self.errors, self.stop = [], [], [], threading.Event()
        asyncio.get_running_loop().set_exception_handler(
            lambda _, context: self.errors.append(Exception(context))
        )
        if IS_ASYNC:
            self.tasks = [asyncio.create_task(self.run_async(read(keys, **options))) for keys in calls]
        else:
            walks = [read(keys, stop=self.stop, **options) for keys in calls]
            self.tasks = [threading.Thread(target=self.run, args=(pages,), daemon=True) for pages in walks]
            for thread in self.tasks:
                thread.start()

    def take(self, page):
        """Says whether the consumer stalls here."""
        self.items += page.items
        self.pages.append(page)
        return any(outward(item.member) == "stall" for item in page.items)

    def run(self, pages):
        try:
            for page in pages:
                if self.take(page):
                    self.stop.wait()
        except Exception as error:  # noqa: BLE001  # The test decides whether it is the right one.
            self.errors.append(error)

    async def run_async(self, pages):
        try:
            async for page in pages:
                if self.take(page):
                    await asyncio.Future()
        except Exception as error:  # noqa: BLE001  # The test decides whether it is the right one.
            self.errors.append(error)

    def check(self):
        if self.errors:
            raise self.errors[0]

    async def cancel(self):
        self.stop.set()
        if IS_ASYNC:
            for task in self.tasks:
                task.cancel()
            await asyncio.wait(self.tasks)
            # A task's exception that nobody has retrieved is reported when the task is collected.
            await asyncio.sleep(0.01)
            gc.collect()
        # A thread sees the stop within a second, which only the tests that look at its connections wait for.
        self.tasks.clear()
        self.check()


class Actions:
    def __init__(self):
        settings = {"way": SETUP["way"], "across_slots": SETUP["acrossSlots"], "secrets": SETUP["secrets"]}
        self.client = connect()
        self.pager = (zpage.AsyncPager if IS_ASYNC else zpage.Pager)(self.client, **settings)
        self.blocks, self.follower = AsyncExitStack(), None

    async def page(self, keys, options, request):
        page = await result(self.pager.page(keys, **options))
        assert self.follower or page.way == self.pager.way
        return page_json(page) | {"way": page.way}

    async def pages(self, keys, options, request):
        return {"pages": list(map(page_json, await collect(self.pager.pages(keys, **options))))}

    async def items(self, keys, options, request):
        return {"items": list(map(item_json, await collect(self.pager.items(keys, **options))))}

    async def batch(self, keys, options, request):
        results = await result(self.pager.batch(map(call_of, request["calls"])))
        return {"results": [(error_json if isinstance(it, Exception) else page_json)(it) for it in results]}

    async def graphql(self, keys, options, request):
        return await import_module("relay").execute(self.pager, keys, options, request["query"])

    async def time(self, keys, options, request):
        start, score = time.perf_counter(), request.get("zrangeFrom")
        for _ in range(request["times"]):
            if score:
                self.client.zrange(keys[0], score, "inf", byscore=True, offset=0, num=20, withscores=True)
            else:
                self.pager.page(keys, **options)
        return {"seconds": time.perf_counter() - start}

    async def follow(self, keys, options, request):
        calls = [[key] for key in keys] if request.get("each") else [keys]
        self.follower = Readers(getattr(self.pager, request["do"]), calls, options)

    watch = changes = follow

    async def followed(self, keys, options, request):
        self.follower.check()
        return {"items": list(map(item_json, self.follower.items[request.get("from", 0) :]))}

    async def followed_pages(self, keys, options, request):
        self.follower.check()
        return {"pages": list(map(page_json, self.follower.pages))}

    async def cancel(self, keys, options, request):
        await self.follower.cancel()

    async def snapshot(self, keys, options, request):
        block = self.pager.snapshot(keys[0], **options)
        enter = self.blocks.enter_async_context if IS_ASYNC else self.blocks.enter_context
        self.frozen = await result(enter(block))
        return {"size": self.frozen.size}

    async def frozen_page(self, keys, options, request):
        return page_json(await result(self.frozen.page(**options)))

    async def frozen_items(self, keys, options, request):
        return {"items": list(map(item_json, await collect(self.frozen.items(**options))))}

    async def leave(self, keys, options, request):
        async with self.blocks:
            if request.get("failing"):
                raise RuntimeError("the application failed")

    async def read_position(self, keys, options, request):
        at = zpage.Position.from_cursor(**options, secrets=SETUP["secrets"])
        pin = at and at.pin is not None and repr(at.pin) or None
        return at and {
            "score": repr(at.score),
            "member": at.member.decode("latin-1"),
            "rev": at.rev,
            "pin": pin,
        }

    async def write_position(self, keys, options, request):
        at = request["position"]
        pin = at.get("pin") and float(at["pin"])
        position = zpage.Position(float(at["score"]), at["member"].encode("latin-1"), at.get("rev"), pin)
        return {"cursor": position.to_cursor(**options, secrets=SETUP["secrets"])}


async def answer(actions, request):
    try:
        action = getattr(actions, request["do"].replace(" ", "_"))
        return await action(*call_of(request), request) or {}
    except Exception as error:  # noqa: BLE001  # The test decides whether it is the right one.
        return error_json(error)


async def main():
    try:
        actions = Actions()
    except ValueError as error:
        return print(json.dumps(error_json(error)))
    print(json.dumps({"lacks": ["keyPrefix"]}), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(await answer(actions, json.loads(line))), flush=True)


asyncio.run(main())
