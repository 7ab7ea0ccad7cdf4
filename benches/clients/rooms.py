"""Follows many rooms with asyncio. rooms.rs drives it, and rooms.mjs is the same in Node.

Usage: rooms.py PORT ROOMS IS_CLUSTER
"""

import asyncio
import resource
import statistics
import sys
import time

from redis.asyncio import Redis, RedisCluster

import zpage

PORT, ROOMS, IS_CLUSTER = map(int, sys.argv[1:])
delays: list[float] = []


async def follow(pager: zpage.AsyncPager, room: str, started: asyncio.Event) -> None:
    async for page in pager.follow(room, backlog=20):
        if started.is_set():
            delays.extend(time.time() * 1e3 - float(item.member) for item in page.items)
        started.set()


async def main() -> None:
    pager = zpage.AsyncPager((RedisCluster if IS_CLUSTER else Redis)(host="127.0.0.1", port=PORT))
    starts = [asyncio.Event() for _ in range(ROOMS)]
    tasks = [asyncio.create_task(follow(pager, f"room:{room}", starts[room])) for room in range(ROOMS)]
    for start in starts:
        await start.wait()
    # It reports once all have started, and then for each line of its input.
    while not any(task.done() for task in tasks):
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
        print(time.process_time(), megabytes, len(delays), statistics.median(delays or [0]), flush=True)
        await asyncio.to_thread(sys.stdin.readline)


asyncio.run(main())
