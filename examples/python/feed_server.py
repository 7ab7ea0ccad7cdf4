"""A newest-first feed over HTTP: GET /feed, /feed?cursor=<next> or /feed?before=<prev>.

Usage: feed_server.py URL KEY PORT
"""

import json
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from redis import Redis, ResponseError

URL, KEY, PORT = sys.argv[1:]
# RESP3 gives the info as a dict, and needs Redis 7.0 or later.
client = Redis.from_url(URL, protocol=3, decode_responses=True)


def feed(query: dict[str, str]) -> dict[str, object]:
    # A cursor cannot widen the range, so it is passed on just as it came.
    start = ("BEFORE", query["before"]) if "before" in query else ("CURSOR", query.get("cursor", "0"))
    _, items, info = client.execute_command("ZPAGE", KEY, *start, "REV", "COUNT", 20, "WITHINFO")
    # An empty page lies past one end and has no cursors. From there, 0 leads back in.
    return {
        "items": items,
        "next": (info["last"] or "0") if info["has_next"] else None,
        "prev": (info["first"] or "0") if info["has_prev"] else None,
        "total": info["total"],
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path != "/feed":
            return self.reply(HTTPStatus.NOT_FOUND, {"error": "not found"})
        try:
            self.reply(HTTPStatus.OK, feed(dict(parse_qsl(url.query))))
        except ResponseError as error:
            # redis-py drops the leading "ERR ".
            is_callers_fault = str(error).startswith("invalid cursor")
            status = HTTPStatus.BAD_REQUEST if is_callers_fault else HTTPStatus.INTERNAL_SERVER_ERROR
            self.reply(status, {"error": str(error)})

    def reply(self, status: HTTPStatus, body: dict[str, object]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(PORT)), Handler)
    print(f"http://127.0.0.1:{server.server_port}/feed", flush=True)
    server.serve_forever()
