"""Puts probes into a file's syntax tree. Every node keeps its position, and runs once as before."""

from __future__ import annotations

import ast
import sys
from bisect import bisect_left
from builtins import getattr, hasattr, setattr
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import resolve_name
from typing import Any

from .run import BRIEF, Probe, frame_at, write
from .sites import Site
from .target import TARGET, Meeting
from .traps import can_have_trap, set_trap
from .watch import WATCHES, Watch

# The builtin through which instrumented code reaches `calls`.
CALLS = "__renym__"
KINDS: dict[type, tuple[str, ...]] = {
    ast.Attribute: ("attribute",),
    ast.keyword: ("keyword", "label"),
    ast.Name: ("variable",),
    ast.Constant: ("lookup", "string"),
    ast.Import: ("module",),
    ast.ImportFrom: ("module", "member"),
    ast.ClassDef: ("class",),
    ast.FunctionDef: ("function", "namesake"),
    ast.AsyncFunctionDef: ("function", "namesake"),
}
DEFINITIONS = ("class", "function", "namesake")

calls: list[Callable[..., Any]] = []


def meeting_of(number: int, probe: Probe) -> Meeting:
    return TARGET if probe["verdict"] == "target" else ("other", number, "", "")


PROBES: dict[str, list[tuple[int, Probe]]] = {}
for number, probe in enumerate(BRIEF["probes"]):
    PROBES.setdefault(probe["path"], []).append((number, probe))
    if probe["kind"] in ("class", "global"):
        definitions = WATCHES[probe["watch"]].definitions
        definitions[probe["path"], probe["scope"]] = meeting_of(number, probe)


def first_line(node: Any) -> int:
    return int(min(it.lineno for it in (node, *getattr(node, "decorator_list", ()))))


def call(at: ast.AST, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
    calls.append(function)
    table, number = ast.Name(CALLS, ast.Load()), ast.Constant(len(calls) - 1)
    callee = ast.Subscript(table, number, ast.Load())
    made = ast.Call(callee, list(arguments), [])
    for node in (table, number, callee, made, *arguments):
        if not hasattr(node, "lineno"):
            ast.copy_location(node, at)
    return made


def statement(at: ast.AST, function: Callable[..., Any], *arguments: ast.expr) -> ast.stmt:
    return ast.copy_location(ast.Expr(call(at, function, *arguments)), at)


def declare(watch: Watch, meeting: Meeting, cls: Any) -> None:
    # A decorator may have put anything in the class's place.
    if issubclass(type(cls), type):
        watch.declare(cls, meeting)
        if meeting is TARGET and can_have_trap(cls, watch.name):
            set_trap(watch, cls)


def imported(look: Callable[[object], object], path: str) -> None:
    look(sys.modules.get(resolve_name(path, frame_at(1).f_globals.get("__package__"))))


def with_name(name: str, function: Any) -> Any:
    function.__name__ = name
    return function


def mark(watch: Watch) -> None:
    watch.mark(frame_at(1).f_globals)


def apply(node: Any, parent: Any, field: str, number: int, probe: Probe) -> None:
    """Applies one probe to `node`, which is in that field of `parent`."""
    watch, kind, meeting = WATCHES[probe["watch"]], probe["kind"], meeting_of(number, probe)
    held = getattr(parent, field)

    def replace(new: ast.expr) -> None:
        # Two renames of one name have a probe each, and the first has taken the node.
        if held is node:
            setattr(parent, field, new)
        elif type(held) is list and node in held:
            held[held.index(node)] = new

    def follow(function: Callable[..., Any], *arguments: ast.expr) -> None:
        held.insert(held.index(node) + 1, statement(node, function, *arguments))

    if kind == "attribute":
        site = Site(number, probe, isinstance(node.ctx, ast.Store))
        node.value = call(node.value, site.receiver, node.value)
    elif kind == "lookup" and isinstance(parent, ast.Call) and parent.args[1:2] == [node]:
        site = Site(number, probe, getattr(parent.func, "id", "") == "setattr")
        parent.args[0] = call(parent.args[0], site.receiver, parent.args[0])
    elif kind == "keyword" and isinstance(parent, ast.Call):
        parent.func = call(parent.func, Site(number, probe).callee, parent.func)
    elif kind == "variable":
        replace(call(node, Site(number, probe).variable, node))
    elif kind == "string" and node.value == watch.name and not isinstance(parent, ast.JoinedStr):
        replace(call(node, partial(str, watch.left)))
    elif kind == "label" and node.arg == watch.name:
        labelled = ast.Dict([call(node, partial(str, watch.left))], [node.value])
        node.arg, node.value = None, ast.copy_location(labelled, node)
    elif kind == "namesake" and node.name == watch.name:
        node.decorator_list.append(call(node, lambda: partial(with_name, watch.left)))
    elif kind in ("module", "member"):
        site = Site(number, probe)
        follow(
            partial(imported, site.variable if kind == "module" else site.receiver, probe["scope"])
        )
    elif kind == "class":
        follow(partial(declare, watch, meeting), ast.Name(node.name, ast.Load()))
    elif kind == "function":
        watch.definitions[probe["path"], first_line(node)] = meeting
        start = int(ast.get_docstring(node, clean=False) is not None)
        node.body.insert(start, statement(node, partial(watch.enter, meeting)))
    elif kind == "global" and meeting is TARGET and not watch.modules:
        follow(partial(mark, watch))


def places(
    tree: ast.Module, lines: list[int]
) -> Iterator[tuple[Any, Any, str, tuple[str, int, int]]]:
    """The nodes on the sorted `lines`, each with its parent, its field and a key for its probes."""
    # No recursion, which a long chain of operators would exhaust.
    parents: list[Any] = [tree]
    while parents:
        parent = parents.pop()
        for field, value in ast.iter_fields(parent):
            # An annotation may be kept as text, and a pattern can hold no call.
            if field in ("annotation", "returns", "pattern", "type_params"):
                continue
            for node in value if type(value) is list else [value]:
                if isinstance(node, ast.stmt):
                    end = bisect_left(lines, (node.end_lineno or 0) + 1)
                    if not (inside := lines[bisect_left(lines, first_line(node)) : end]):
                        continue
                    for line in set(inside) if parent is tree else ():
                        yield node, parent, field, ("global", line, 0)
                for kind in KINDS.get(type(node), ()):
                    start = (node.lineno, 0 if kind in DEFINITIONS else node.col_offset)
                    at = (node.end_lineno, node.end_col_offset) if kind == "attribute" else start
                    yield node, parent, field, (kind, *at)
                if isinstance(node, ast.AST):
                    parents.append(node)
    if tree.body:
        yield tree.body[-1], tree, "body", ("global", 0, 0)


def instrument(tree: ast.Module, path: str) -> ast.Module:
    probes: dict[tuple[str, int, int], list[tuple[int, Probe]]] = {}
    for number, probe in PROBES[path]:
        probes.setdefault((probe["kind"], probe["line"], probe["column"]), []).append(
            (number, probe)
        )
    found = [it for it in places(tree, sorted(line for _, line, _ in probes)) if it[3] in probes]
    # Inner nodes first, since a probe around one takes it from its parent.
    for node, parent, field, key in reversed(found):
        for number, probe in probes[key]:
            apply(node, parent, field, number, probe)
    write(loaded=path)
    return tree
