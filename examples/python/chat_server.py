"""A chat server for any number of rooms. A browser listens with `new EventSource("/lobby")`.

GET /<room> sends the room's newest 20 messages as server-sent events, and then each new one. POST /<room>
adds the request's body as a message. Scores are whole seconds and IDs are random, so most messages land
behind a reader. Each still comes, with the module or without, also to a browser that was away meanwhile.
After an event named `gap` some may come again, so a page keeps its messages by their IDs.

Usage: CURSOR_SECRET=<32 bytes or more> chat_server.py URL PORT
"""

import asyncio
import json
import os
import sys
import time
import uuid
from contextlib import aclosing

from aiohttp import web
from redis.asyncio import Redis

import zpage

URL, PORT = sys.argv[1:]
client = Redis.from_url(URL, decode_responses=True)
# All the followers of one pager share a few connections.
pager = zpage.AsyncPager[str](client, secrets=[os.environ["CURSOR_SECRET"]])


async def post(request: web.Request) -> web.Response:
    message = json.dumps({"id": uuid.uuid4().hex, "text": await request.text()})
    await client.zadd(f"room:{request.match_info['room']}", {message: int(time.time())})
    return web.Response(status=204)


async def listen(request: web.Request) -> web.StreamResponse:
    # A browser that reconnects sends the ID of the last event that it has had.
    cursor = request.headers.get("Last-Event-ID")
    room = f"room:{request.match_info['room']}"
    pages = pager.follow(room, cursor=cursor, backlog=None if cursor else 20, with_cursors=True)
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    try:
        async with aclosing(pages):
            async for page in pages:
                if page.gap:
                    await response.write(b"event: gap\ndata:\n\n")
                for item in page.items:
                    await response.write(f"id: {item.cursor}\ndata: {item.member}\n\n".encode())
    except zpage.InvalidCursorError:
        # An empty ID makes the browser start afresh when it reconnects.
        await response.write(b"event: gap\nid:\ndata:\n\n")
    return response


async def main() -> None:
    application = web.Application()
    application.add_routes([web.get("/{room}", listen), web.post("/{room}", post)])
    runner = web.AppRunner(application, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(PORT)).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/lobby", flush=True)
    await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main())
