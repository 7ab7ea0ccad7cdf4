"""Iterate over sorted sets with redis-py.

Usage: pages.py [--cluster] URL KEY [KEY ...]
"""

import argparse
from collections.abc import Iterator

from redis import Redis, RedisCluster


def zpage_iter(client: Redis | RedisCluster, *call: str | int) -> Iterator[str]:
    """Yield the members of a whole walk, such as that of "ZPAGE", "feed", "REV"."""
    cursor = "0"
    while True:
        cursor, members = client.execute_command(*call, "CURSOR", cursor)
        yield from members
        if cursor in ("0", b"0"):
            return


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--cluster", action="store_true")
    parser.add_argument("url")
    parser.add_argument("keys", nargs="+")
    args = parser.parse_args()

    # The cluster client learns the commands' keys from the server, and routes by them.
    client = (RedisCluster if args.cluster else Redis).from_url(args.url, decode_responses=True)
    keys = args.keys
    call = ["ZPAGE", *keys] if len(keys) == 1 else ["ZMPAGE", len(keys), *keys]
    for member in zpage_iter(client, *call, "COUNT", 100):
        print(member)


if __name__ == "__main__":
    main()
