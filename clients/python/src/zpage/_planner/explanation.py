"""Turns a server's error, or the planner's refusal, into the error that an application gets."""

import re
from typing import Protocol

from .._errors import InvalidCursorError, RefusalError, SnapshotLostError
from .spec import OPTIONS, kind_of

_SPLIT = re.compile(r"^(with|not|max|as|in(?=order))(?=.)")
NAMES = {word: _SPLIT.sub(r"\1_", word.lower()) for word in OPTIONS} | {"IN": "in_", "EXCEPT": "except_"}
"""These are the options' names in Python, by their names in the command."""
# What is quoted is the user's own, and what an option takes is no option.
_WORDS = re.compile(r" '(?:\\.|[^'\\])*'| takes .*|^maxscan|\b[A-Z]{2,}\b")
_COPY_ADVICE = ": `with pager.snapshot(key)` works on any server, by a copy if it must"
_WATCH_ADVICE = ": `pager.watch` works on any server, and gives a page again whenever it differs"


class Errors(Protocol):
    failures: tuple[type[Exception], ...]

    def server_error(self, message: str) -> Exception: ...
    def invalid_call(self, message: str) -> Exception: ...


def in_python(message: str) -> str:
    names = NAMES | {"ZMPAGE": "several keys"}
    message = message.removeprefix("ERR ")
    return _WORDS.sub(lambda found: names.get(found[0].upper(), found[0]), message)


def explained(error: Exception, driver: Errors, is_sealed: bool) -> Exception:
    if not isinstance(error, (RefusalError, *driver.failures)):
        return error
    match kind_of(error):
        case "invalidCursor":
            return InvalidCursorError(in_python(str(error)))
        case "invalidCall" | "overLimit":
            return driver.invalid_call(in_python(str(error)))
        case "snapshotLost":
            return SnapshotLostError(str(error))
        case "noHistory":
            return driver.server_error(in_python(str(error)) + _COPY_ADVICE)
        case "noChanges":
            return driver.server_error(in_python(str(error)) + _WATCH_ADVICE)
    # A server that does not know a command quotes its arguments, and so the plain cursor.
    message, quotation, _ = str(error).partition(", with args beginning")
    return (
        driver.server_error(message)
        if isinstance(error, RefusalError) or (is_sealed and quotation)
        else error
    )
