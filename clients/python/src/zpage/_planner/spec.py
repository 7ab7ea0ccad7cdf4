"""The rules that all packages share, from clients/spec."""

import json
import re
from importlib.resources import files
from typing import Any

_FILES = files("zpage")
SCRIPT = _FILES.joinpath("zpage.lua").read_bytes()
COPY_SCRIPT = _FILES.joinpath("copy.lua").read_bytes()
_TABLE = json.loads(_FILES.joinpath("options.json").read_bytes())
LIMITS: dict[str, int] = _TABLE["limits"]
OPTIONS: dict[str, dict[str, Any]] = _TABLE["options"]
FLAGS = {name for name, option in OPTIONS.items() if option["isFlag"]}

_KINDS = json.loads(_FILES.joinpath("errors.json").read_bytes())["kinds"]
_STARTS = {
    each["kind"]: re.compile("|".join(map(re.escape, each["starts"])).replace(r"\*", r"\S+"), re.IGNORECASE)
    for each in _KINDS
}
RECURRING = {each["kind"] for each in _KINDS if each["recurs"]}
# The drivers take an error's code off where they have a class for it.
_CODES = {
    "AuthenticationError": "NOAUTH ",
    "ClusterCrossSlotError": "CROSSSLOT ",
    "NoPermissionError": "NOPERM ",
    "NoScriptError": "NOSCRIPT ",
}


def kind_of(reply: object) -> str | None:
    """The kind that errors.json gives an error. It is None for any other error, and for a good reply."""
    if not isinstance(reply, Exception):
        return None
    text = _CODES.get(type(reply).__name__, "") + str(reply).removeprefix("ERR ")
    return next((kind for kind, starts in _STARTS.items() if starts.match(text)), None)
