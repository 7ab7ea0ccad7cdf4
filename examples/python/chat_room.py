"""A chat room: it prints the newest 20 messages and then each new one, and sends the lines that you type.

Scores are whole seconds and IDs are random, so most messages land behind a reader. Each is still printed
once, with the module or without.

Usage: chat_room.py URL ROOM NAME
"""

import json
import sys
import threading
import time
import uuid

from redis import Redis

import zpage

URL, ROOM, NAME = sys.argv[1:]
client = Redis.from_url(URL, decode_responses=True)


def send() -> None:
    for line in sys.stdin:
        message = {"id": uuid.uuid4().hex, "name": NAME, "text": line.rstrip("\n")}
        client.zadd(ROOM, {json.dumps(message): int(time.time())})


def show() -> None:
    for page in zpage.Pager[str](client).follow(ROOM, backlog=20):
        for item in page.items:
            message = json.loads(item.member)
            # Another user's control characters must not reach this terminal.
            line = "".join(filter(str.isprintable, f"{message['name']}: {message['text']}"))
            print(line, flush=True)


if __name__ == "__main__":
    threading.Thread(target=send, daemon=True).start()
    show()
