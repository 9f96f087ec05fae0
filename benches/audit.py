"""Holds flow's claims against what really arrives at each attribute while a project's tests run.

    python audit.py CLAIMS.json [PYTEST ARGUMENTS...]

Run it in the project's root, with the interpreter that runs its tests. It prints each site at which
something arrived that flow had ruled out, and exits 1 if there is one.
"""

from __future__ import annotations

import ast
import importlib
import json
import sys
import types
import weakref
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
Claim = dict[str, Any]

ROOT = Path.cwd()
RECORDER = "__arrives__"
claims: list[tuple[str, Claim]] = []
# For each site that has run, what has arrived there, and whether its claim covers that.
arrivals: dict[int, dict[type, bool]] = {}


def path_of(cls: type) -> str | None:
    """The file of the project that defines `cls`."""
    module = sys.modules.get(str(vars(cls).get("__module__")))
    path = Path(vars(module).get("__file__") or "/") if module else Path("/")
    return path.relative_to(ROOT).as_posix() if path.is_relative_to(ROOT) else None


def is_named(cls: type, claimed: Claim) -> bool:
    path = claimed["path"]
    # A library's stubs may name a class differently, so any class from outside fits them.
    if path is None:
        return path_of(cls) is None and cls is not object or cls.__name__ == claimed["name"]
    name = cls.__qualname__.replace("<locals>.", "")
    return bool(name == claimed["name"] and path_of(cls) in (path.removesuffix("i"), None))


def covers(claimed: Claim, value: object) -> bool:
    kind, cls = claimed["kind"], class_of(value)
    if kind == "class" and isinstance(value, type):
        cls = value
    elif kind != "instance":
        is_foreign = any(path_of(it) is None for it in cls.__mro__[:-1])
        return {
            "any": True,
            "builtin": is_foreign and not isinstance(value, type),
            "function": callable(value) or is_foreign,
            "module": isinstance(value, types.ModuleType),
            "super": cls is super,
        }.get(kind, False)
    is_exact = claimed["is_exact"] and claimed["path"] is not None
    return any(is_named(it, claimed) for it in ([cls] if is_exact else cls.__mro__))


def class_of(value: object) -> type:
    return value.__class__ if type(value) in weakref.ProxyTypes else type(value)


def arrives(site: int, value: T) -> T:
    cls = class_of(value)
    subject = value if issubclass(cls, type) else cls
    seen = arrivals.setdefault(site, {})
    # `None` has no member to rename, and a mock has whichever it is asked for.
    is_blank = value is None or any(it.__name__ == "NonCallableMock" for it in cls.__mro__)
    if isinstance(subject, type) and not is_blank and subject not in seen:
        seen[subject] = any(covers(it, value) for it in claims[site][1]["values"])
    return value


class Instrumenter(ast.NodeTransformer):
    """Turns `receiver.name` into `__arrives__(site, receiver).name` wherever flow has a claim."""

    def __init__(self, path: str, source: bytes, by_end: dict[int, Claim]) -> None:
        self.path, self.by_end = path, by_end
        self.line_starts = [0]
        for line in source.splitlines(keepends=True):
            self.line_starts.append(self.line_starts[-1] + len(line))

    def visit_Attribute(self, node: ast.Attribute) -> ast.Attribute:
        self.generic_visit(node)
        end = self.line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        if claim := self.by_end.get(end):
            claims.append((f"{self.path}:{node.end_lineno} .{node.attr}", claim))
            site = ast.Constant(len(claims) - 1)
            call = ast.Call(ast.Name(RECORDER, ast.Load()), [site, node.value], [])
            node.value = ast.copy_location(call, node.value)
        return node

    def visit_MatchValue(self, node: ast.AST) -> ast.AST:
        return node  # A pattern cannot hold a call.

    visit_MatchClass = visit_MatchValue


def instrument(by_path: dict[str, list[Claim]]) -> None:
    plain = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> types.CodeType | None:
        file = Path(loader.get_filename(name)).resolve()
        path = file.relative_to(ROOT).as_posix() if file.is_relative_to(ROOT) else ""
        if path not in by_path:
            return plain(loader, name)
        source = file.read_bytes()
        by_end = {claim["end"]: claim for claim in by_path[path]}
        tree = Instrumenter(path, source, by_end).visit(ast.parse(source))
        code: types.CodeType = compile(
            ast.fix_missing_locations(tree), file, "exec", dont_inherit=True
        )
        return code

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010
    vars(sys.modules["builtins"])[RECORDER] = arrives


def main() -> int:
    instrument(json.loads(Path(sys.argv[1]).read_text()))
    sys.path[0] = str(ROOT)
    importlib.import_module("pytest").main(["--assert=plain", *sys.argv[2:]])
    missed = {
        site: sorted(cls.__qualname__ for cls, is_covered in seen.items() if not is_covered)
        for site, seen in arrivals.items()
        if not all(seen.values())
    }
    for site, classes in missed.items():
        place, claim = claims[site]
        said = ", ".join(it["name"] or it["kind"] for it in claim["values"])
        print(f"missed: {place}: {', '.join(classes)}; {claim['evidence']} says: {said}")
    print(f"{len(arrivals)} closed sites ran, and {len(missed)} missed a class")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
