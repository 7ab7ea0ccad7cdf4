"""A page of 20 over keys in many slots, beside a page from each key by a pipelined ZRANGE."""

import heapq
import random
import statistics
import sys
import time
import tracemalloc

from redis import RedisCluster

import zpage

PAGES, ENTRIES_OF_A_KEY = 21, 60
client = RedisCluster(host="127.0.0.1", port=int(sys.argv[1]))
pager = zpage.Pager(client, across_slots=True)
rounds: list[int] = []


def count_rounds() -> None:
    """A pager has no public way to show its rounds."""
    send = pager._transport.send
    pager._transport.send = lambda requests: rounds.append(len(requests)) or send(requests)


def load(count: int) -> list[str]:
    client.flushall()
    keys, dice = [f"posts:{number}" for number in range(count)], random.Random(count)
    pipeline = client.pipeline()
    for key in keys:
        times = [1_700_000_000_000 + dice.randrange(10**10) for _ in range(ENTRIES_OF_A_KEY)]
        pipeline.zadd(key, {f"{dice.getrandbits(76):019x}": when for when in times})
    pipeline.execute()
    return keys


def from_each_key(keys: list[str], below: str) -> list[tuple[bytes, float]]:
    pipeline = client.pipeline()
    for key in keys:
        pipeline.zrange(key, below, "-inf", desc=True, byscore=True, offset=0, num=20, withscores=True)
    return heapq.nlargest(20, (row for rows in pipeline.execute() for row in rows), key=lambda row: row[1])


def measured(read, *args, **options):
    """Its result, the bytes that all nodes took and sent, and its milliseconds."""
    client.config_resetstat(target_nodes="all")
    start = time.perf_counter()
    result = read(*args, **options)
    elapsed = time.perf_counter() - start
    stats = client.info("stats", target_nodes="all").values()
    return (
        result,
        sum(node["total_net_input_bytes"] + node["total_net_output_bytes"] for node in stats),
        elapsed * 1e3,
    )


def row(count: int) -> str:
    keys, cursor, below, pages = load(count), None, "inf", []
    for _ in range(PAGES):
        rounds.clear()
        expected, base_bytes, base_ms = measured(from_each_key, keys, below)
        page, size, ms = measured(pager.page, keys, cursor=cursor, rev=True, with_scores=True)
        assert [(item.member, item.score) for item in page.items] == [tuple(each) for each in expected]
        pages.append((base_bytes / 1e3, base_ms, len(rounds), sum(rounds), size / base_bytes, ms / base_ms))
        cursor, below = page.cursor, f"({expected[-1][1]}"
    kilobytes, ms, usual, commands, size, slower = map(statistics.median, zip(*pages, strict=True))
    most = max(page[2] for page in pages)
    baseline = f"| {count:,} | {kilobytes:.0f} | {ms:.1f}"
    return f"{baseline} | {usual}, at most {most} | {commands:,} | {size:.2f} | {slower:.2f} |"


count_rounds()
print("| Keys | A page from each, KB | Its ms | Rounds | Commands | Bytes, × that | Time, × that |")
print("|---|--:|--:|--:|--:|--:|--:|")
for count in (10, 300, 3000):
    print(row(count), flush=True)

keys, hidden = load(300), [f"{number:019x}" for number in range(10_000)]
ms = statistics.median(measured(pager.page, keys, except_=hidden)[2] for _ in range(PAGES))
tracemalloc.start()
size = measured(pager.page, keys, except_=hidden)[1]
print("\n| Page | ms | KB | The client's peak MB |\n|---|--:|--:|--:|")
peak = tracemalloc.get_traced_memory()[1]
print(f"| 300 keys, with an `except_` of 10,000 | {ms:.0f} | {size / 1e3:.0f} | {peak / 1e6:.1f} |")
