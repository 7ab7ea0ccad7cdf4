"""Keeps a cluster's replicas from giving a wrong page.

Redis does not tell a replica that a slot is migrating, so there a key that has left reads as empty. A
replica's reply therefore counts only if it shows that every key was there. The primary is asked for the rest.
"""

from typing import Any

from .rounds import Plan, Request, T


def confirmed(plan: Plan[T]) -> Plan[T]:
    try:
        requests = next(plan)
        while True:
            # No reply shows that each of several keys was there.
            requests = [each if each.has_one_key else each._replace(read_only=False) for each in requests]
            replies = yield requests
            doubtful = [at for at, each in enumerate(requests) if _is_doubtful(each, replies[at])]
            if doubtful:
                again = yield [requests[at]._replace(read_only=False) for at in doubtful]
                for at, reply in zip(doubtful, again, strict=True):
                    replies[at] = reply
            requests = plan.send(replies)
    except StopIteration as end:
        result: T = end.value
        return result


def _is_doubtful(request: Request, reply: Any) -> bool:
    if not request.read_only or isinstance(reply, Exception):
        return False
    if request.name.startswith(("ZPAGE", "EVAL")):
        return not reply[1] or any(isinstance(item, list) and None in item for item in reply[1])
    return all(part in (None, 0, b"none") for part in (reply if isinstance(reply, list) else [reply]))
