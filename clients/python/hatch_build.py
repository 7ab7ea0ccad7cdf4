"""Puts the repository's script and shared rules into the package."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SHARED = ["../../lua/zpage.lua", "../spec/copy.lua", "../spec/errors.json", "../spec/options.json"]


class ScriptHook(BuildHookInterface):  # type: ignore[type-arg]  # Its parameters differ between releases.
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source distribution has it already.
        if not (root / "src/zpage/zpage.lua").exists():
            package = "src/zpage" if self.target_name == "sdist" else "zpage"
            for path in (root / name for name in SHARED):
                build_data["force_include"][str(path)] = f"{package}/{path.name}"
