"""A home timeline over HTTP, on one server or a cluster: GET /home?user=7, then add &cursor=<next>.

It merges the sorted sets posts:<author> for the authors in the set following:<user>, newest first, and
leaves out the posts in the set hidden:<user>.

Usage: CURSOR_SECRET=<32 bytes or more> feed_server.py URL PORT
"""

import json
import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from redis import Redis, RedisCluster, RedisError
from redis.exceptions import RedisClusterException

import zpage

URL, PORT = sys.argv[1:]
client: Any = Redis.from_url(URL, decode_responses=True)
if client.info("cluster")["cluster_enabled"]:
    client = RedisCluster.from_url(URL, decode_responses=True)
pager = zpage.Pager(client, across_slots=True, secrets=[os.environ["CURSOR_SECRET"]])


def home(user: str, cursor: str | None) -> dict[str, object]:
    keys = [f"posts:{author}" for author in client.smembers(f"following:{user}")]
    if not keys:
        return {"items": [], "next": None}
    # The scope keeps one user's cursor from opening for another.
    page = pager.page(
        keys, cursor=cursor, rev=True, not_in=f"hidden:{user}", max_scan=1000, scope=f"home:{user}"
    )
    # A page can be empty before the end. Its own cursor has still moved on, as no item's cursor has.
    return {"items": [item.member for item in page.items], "next": page.cursor}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        # A real application takes the user from its session.
        query = dict(parse_qsl(url.query))
        if url.path != "/home" or "user" not in query:
            return self.reply(HTTPStatus.NOT_FOUND, {"error": "try /home?user=7"})
        try:
            self.reply(HTTPStatus.OK, home(query["user"], query.get("cursor")))
        except zpage.InvalidCallError as error:
            self.reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        except (RedisError, RedisClusterException) as error:
            self.log_error("%s", error)
            self.reply(HTTPStatus.SERVICE_UNAVAILABLE, {"error": "the timeline cannot be read now"})

    def reply(self, status: HTTPStatus, body: dict[str, object]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(PORT)), Handler)
    print(f"http://127.0.0.1:{server.server_port}/home", flush=True)
    server.serve_forever()
