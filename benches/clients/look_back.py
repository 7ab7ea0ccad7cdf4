"""What a follower's look-back sends and receives, beside a follower that is in order, and its memory."""

import multiprocessing
import random
import sys
import threading
import time
import tracemalloc

from redis import Redis

import zpage

PORT = int(sys.argv[1])
WARM_UP_SECONDS, SECONDS, LONG_SECONDS = 12, 20, 60


def write(rate: int) -> None:
    """Scores are times in milliseconds, and a tenth of them are up to 200 ms old."""
    client, dice, start = Redis(port=PORT), random.Random(1), time.monotonic()
    for number in range(rate * 1000):
        time.sleep(max(0.0, start + number / rate - time.monotonic()))
        lateness = dice.uniform(0, 200) if dice.random() < 0.1 else 0
        client.zadd("k", {f"{dice.getrandbits(76):019x}": round(time.time() * 1e3 - lateness)})


def following(rate: int, in_order: bool, marks: list[int], read) -> list:
    """What `read` gives at each of these seconds of a follower's life."""
    client, stop = Redis(port=PORT, client_name="follower"), threading.Event()
    client.delete("k")
    client.zadd("k", {f"old{number}": number for number in range(1000)})
    pages = zpage.Pager(client).follow("k", cursor="$", in_order=in_order, with_scores=True, stop=stop)
    follower = threading.Thread(target=lambda: all(page for page in pages))
    writer = multiprocessing.Process(target=write, args=(rate,))
    writer.start()
    follower.start()
    start, readings = time.monotonic(), []
    for mark in marks:
        time.sleep(start + mark - time.monotonic())
        readings.append(read())
    stop.set()
    follower.join()
    writer.kill()
    client.close()
    return readings


def traffic() -> tuple[int, int]:
    """The follower's connections have made this many round trips, and moved this many bytes."""
    own = [each for each in Redis(port=PORT).client_list() if each["name"] == "follower"]
    moved = sum(int(each["tot-net-in"]) + int(each["tot-net-out"]) for each in own)
    return sum(int(each["read-events"]) for each in own), moved


def per_second(rate: int, in_order: bool) -> list[float]:
    before, after = following(rate, in_order, [WARM_UP_SECONDS, WARM_UP_SECONDS + SECONDS], traffic)
    return [(end - start) / SECONDS for start, end in zip(before, after, strict=True)]


if __name__ == "__main__":
    print("| Entries a second | In order: commands/s | KB/s | Look-back: commands, × that | Bytes, × that |")
    print("|---|--:|--:|--:|--:|")
    for rate in (10, 1000):
        (commands, size), (more, larger) = per_second(rate, True), per_second(rate, False)
        print(
            f"| {rate:,} | {commands:.0f} | {size / 1e3:.1f} | {more / commands:.2f} | {larger / size:.2f} |",
            flush=True,
        )
    tracemalloc.start()
    marks = list(range(30, LONG_SECONDS + 1, 30))
    held = following(1000, False, marks, lambda: tracemalloc.get_traced_memory()[0] / 1e6)
    print("\n| After | " + " | ".join(f"{mark} s" for mark in marks) + " |\n|---" + "|--:" * len(marks) + "|")
    print("| MB that the follower holds | " + " | ".join(f"{each:.1f}" for each in held) + " |")
