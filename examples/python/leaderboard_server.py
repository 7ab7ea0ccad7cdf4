"""A live leaderboard over HTTP: GET /top?count=20, then add &cursor=<next>.

Each reader sees every player once, with ranks that add up, however the scores in the sorted set `board` move.
The cursor holds all the state, so any number of these processes can share the readers.
The server needs history.

Usage: CURSOR_SECRET=<32 bytes or more> leaderboard_server.py URL PORT
"""

import json
import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from redis import Redis, RedisError

import zpage

URL, PORT = sys.argv[1:]
client = Redis.from_url(URL, decode_responses=True)
pager = zpage.Pager[str](client, secrets=[os.environ["CURSOR_SECRET"]])


def top(cursor: str | None, count: int) -> dict[str, object]:
    page = pager.page(
        "board", rev=True, snapshot=True, cursor=cursor, count=count, with_scores=True, with_ranks=True
    )
    players = [{"name": item.member, "points": item.score, "rank": item.rank} for item in page.items]
    return {"players": players, "next": page.cursor}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path != "/top":
            return self.reply(HTTPStatus.NOT_FOUND, {"error": "try /top"})
        try:
            self.reply(HTTPStatus.OK, top(query.get("cursor"), min(int(query.get("count", 20)), 100)))
        # zpage.InvalidCallError is a ValueError too, so this catches a bad cursor and any bad count.
        except ValueError as error:
            self.reply(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        except zpage.SnapshotLostError:
            self.reply(HTTPStatus.GONE, {"error": "this view has expired, so start again with no cursor"})
        except RedisError as error:
            self.log_error("%s", error)
            self.reply(HTTPStatus.SERVICE_UNAVAILABLE, {"error": "the board cannot be read now"})

    def reply(self, status: HTTPStatus, body: dict[str, object]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(PORT)), Handler)
    print(f"http://127.0.0.1:{server.server_port}/top", flush=True)
    server.serve_forever()
