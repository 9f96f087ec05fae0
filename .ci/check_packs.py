"""Holds a pack's entries against the real library, by importing each release.

    check_packs.py PACK --old PYTHON... --new PYTHON...

Each PYTHON is an interpreter that can import one release. An old name must be in one of the old
releases, and a new name in every new one, where it must take the calls that the old name took.
"""

from __future__ import annotations

import argparse
import importlib
import inspect
import json
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple


class Found(NamedTuple):
    kind: str
    positional: list[str]
    required: int


def attribute(holder: Any, name: str) -> Any:
    if hasattr(holder, name) or not inspect.isclass(holder):
        return getattr(holder, name)
    sources = (inspect.getsource(base) for base in holder.__mro__ if base.__module__ != "builtins")
    if any(f"self.{name} =" in source or f"self.{name}:" in source for source in sources):
        return None
    raise AttributeError(name)


def look_up(path: str) -> Found | None:
    """What this interpreter has at `module:Class.member`, or at a function's parameter."""
    module, _, rest = path.partition(":")
    try:
        found: Any = importlib.import_module(module)
        for name in filter(None, rest.split(".")):
            if inspect.isfunction(found):
                known = name in inspect.signature(found).parameters
                return Found("parameter", [], 0) if known else None
            found = attribute(found, name)
    except (ImportError, AttributeError):
        return None
    if not inspect.isfunction(found):
        return Found("class" if inspect.isclass(found) else "value", [], 0)
    taken = [
        parameter
        for parameter in inspect.signature(found).parameters.values()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self"
    ]
    required = sum(parameter.default is parameter.empty for parameter in taken)
    # pypdf keeps a removed method for a while, with a body that only raises.
    is_removed = "\n        deprecation_" in inspect.getsource(found)
    return Found(
        "removed" if is_removed else "function", [parameter.name for parameter in taken], required
    )


def ask(python: str, paths: list[str]) -> dict[str, Found]:
    command = [python, __file__, "--look-up"]
    answer = subprocess.run(
        command, input=json.dumps(paths), stdout=subprocess.PIPE, text=True, check=True
    )
    return {path: Found(*found) for path, found in zip(paths, json.loads(answer.stdout)) if found}


def faults(pack: dict[str, Any], olds: list[str], news: list[str]) -> list[str]:
    renames = {entry["from"]: entry["to"] for entry in pack.get("rename", [])}
    moves = {entry["from"]: entry["to"] for entry in pack.get("move", [])}

    def forward(path: str) -> str:
        cut = max(path.rfind("."), path.rfind(":"))
        holder = forward(path[:cut]) + path[cut] if cut > 0 else ""
        return str(moves.get(path) or holder + renames.get(path, path[cut + 1 :]))

    changed = [*renames, *moves]
    flagged = [entry["name"] for entry in pack.get("flag", [])]
    before: dict[str, Found] = {}
    for python in reversed(olds):
        before.update(ask(python, changed + flagged))
    found = [f"{path} is in no old release" for path in changed + flagged if path not in before]
    for python in news:
        after = ask(python, [forward(path) for path in changed])
        for path in filter(before.__contains__, changed):
            old, new = before[path], after.get(forward(path))
            if new is None or new.kind != old.kind:
                found.append(f"{python} has no {old.kind} {forward(path)}")
                continue
            expected = [renames.get(f"{path}.{name}", name) for name in old.positional]
            expected = [
                name
                for name, was in zip(expected, old.positional)
                if f"{path}.{was}" not in flagged
            ]
            if expected and (
                expected != new.positional[: len(expected)] or new.required > old.required
            ):
                found.append(
                    f"{forward(path)} takes {new.positional}, and {path} took {old.positional}"
                )
    return found


def main() -> int:
    if sys.argv[1:] == ["--look-up"]:
        warnings.simplefilter("ignore")
        json.dump([look_up(path) for path in json.load(sys.stdin)], sys.stdout)
        return 0
    import tomllib  # The releases' interpreters run this file too, and may be older than 3.11.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--old", nargs="+", required=True, metavar="PYTHON")
    parser.add_argument("--new", nargs="+", required=True, metavar="PYTHON")
    arguments = parser.parse_args()
    found = faults(tomllib.loads(arguments.pack.read_text()), arguments.old, arguments.new)
    print("\n".join(found) or f"{arguments.pack.name} agrees with every release")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
