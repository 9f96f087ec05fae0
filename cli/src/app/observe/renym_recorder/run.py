"""The brief, the log, and where code comes from."""

from __future__ import annotations

import sys
from builtins import open, vars  # The real ones, which a test or the recorder may replace.
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from json import dumps, loads
from os import getpid, sep
from os.path import dirname, join, realpath
from re import search
from types import FrameType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any
from weakref import finalize

Probe = dict[str, Any]

FOLDER = dirname(dirname(__file__))
with open(join(FOLDER, "probes.json"), "rb") as stream:
    BRIEF = loads(stream.read())
ROOT = join(BRIEF["root"], "")
# The files whose spellings of the names the plan accounts for.
PLANNED = set(BRIEF["files"])
MISSING: Any = object()

frame_at = sys._getframe
written: set[str] = set()


def write(**record: object) -> None:
    # At once, since a process may end without running any handler.
    if (line := dumps(record, ensure_ascii=False)) not in written:
        with open(join(FOLDER, f"{getpid()}.log"), "a", encoding="utf-8", errors="replace") as log:
            log.write(line + "\n")
        written.add(line)


@cache
def place(file: str) -> str:
    """The path under the root, or else the name as it is."""
    path = file if file.startswith("<") else realpath(file)
    return path[len(ROOT) :].replace(sep, "/") if path.startswith(ROOT) else file


def file_of(module: object) -> str:
    file = vars(module).get("__file__") if issubclass(type(module), ModuleType) else None
    return place(file) if type(file) is str else ""


def home_of(cls: type) -> str:
    return file_of(sys.modules.get(str(cls.__module__)))


@cache
def source_has(path: str, pattern: str) -> bool:
    try:
        with open(join(ROOT, path), "rb") as source:
            return search(pattern.encode(), source.read()) is not None
    except OSError:
        return False


def remember(table: dict[int, Any], key: object, value: object) -> None:
    """Keeps `value` under the id of `key`, and does not keep `key` alive."""
    if id(key) not in table:
        finalize(key, table.pop, id(key), None).atexit = False
    table[id(key)] = value


def own_dict(value: object) -> dict[str, Any]:
    """An object's own attributes, without asking the object."""
    for cls in type(value).__mro__:
        # A proxy's own `__dict__` would give that of what it stands for.
        if type(slot := cls.__dict__.get("__dict__")) in (
            GetSetDescriptorType,
            MemberDescriptorType,
        ):
            with suppress(Exception):
                found = slot.__get__(value)  # type: ignore[union-attr]
                return found if isinstance(found, dict) else {}
    return {}


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(FOLDER)


def is_planned(frame: FrameType) -> bool:
    return place(frame.f_code.co_filename) in PLANNED


def is_generated(frame: FrameType) -> bool:
    file = frame.f_code.co_filename
    return file.startswith("<") and not file.startswith("<frozen")


def package_of(frame: FrameType) -> str:
    name = str(frame.f_globals.get("__name__"))
    return "importlib" if name.startswith("_frozen_importlib") else name.partition(".")[0]


def stack(frame: FrameType | None, limit: int = -1) -> Iterator[FrameType]:
    """The program's frames from `frame` outwards."""
    while frame and limit:
        if not is_ours(frame):
            yield frame
            limit -= 1
        frame = frame.f_back


def in_template(frame: FrameType) -> tuple[str, int] | None:
    """The file and line of the Jinja or Django template that `frame` is at work for."""
    for it in stack(frame, 6):
        if template := it.f_globals.get("__jinja_template__"):
            return place(it.f_code.co_filename), template.get_corresponding_lineno(it.f_lineno)
        if it.f_code.co_name == "render_annotated" and package_of(it) == "django":
            node = own_dict(it.f_locals["self"])
            if node.get("origin") and node.get("token"):
                return place(str(node["origin"].name)), node["token"].lineno or 0
    return None
