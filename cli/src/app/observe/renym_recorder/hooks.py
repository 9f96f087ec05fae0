"""Watches `getattr` and its kin, and imports."""

from __future__ import annotations

import builtins
import sys
from _thread import get_ident
from builtins import delattr, getattr, hasattr, setattr, vars
from collections.abc import Callable
from dis import opmap
from os.path import dirname, join, realpath
from types import FrameType
from typing import Any

from .run import ROOT, file_of, frame_at, is_planned, package_of, place, stack
from .sites import Forward, forwarding
from .target import TARGET
from .traps import dir_without_traps, vars_without_traps
from .watch import BY_NAME, Key, Watch, follows

# These list folders and import modules for their callers.
GO_BETWEENS = {"glob", "importlib", "os", "pathlib", "pkgutil", "runpy"}

# The packages that have listed a folder, and so find its modules under any name.
listers: dict[str, set[str]] = {}


def looked_up(owner: object, key: str, frame: FrameType) -> None:
    for watch in BY_NAME[key]:
        if type(owner) is Forward or not (found := watch.on(owner)):
            continue
        site, reached = forwarding.get(get_ident(), (None, set()))
        if site and site.watch is watch and key is watch.name:
            reached |= found
        if type(key) is not Key and TARGET in found:
            watch.check(key, frame, False)
        elif type(key) is Key and key.record and key.watch is watch:
            key.record(found)


def watch_builtins() -> None:
    def watched(plain: Callable[..., Any]) -> Callable[..., Any]:
        def lookup(owner: object, name: str, /, *more: object) -> Any:
            if name in BY_NAME:
                looked_up(owner, name, frame_at(1))
            return plain(owner, name, *more)

        return lookup

    replaced = {it.__name__: watched(it) for it in (getattr, hasattr, setattr, delattr)}
    replaced.update(vars=vars_without_traps, dir=dir_without_traps)
    for name, function in replaced.items():
        # Pickle finds them by these.
        function.__name__ = function.__qualname__ = name
        function.__module__ = "builtins"
        setattr(builtins, name, function)


def is_part_of(path: str, module: str) -> bool:
    folder = module.removesuffix("__init__.py")
    return path == module or folder.endswith("/") and path.startswith(folder)


def check_import(watch: Watch, path: str, new_module: str, importer: FrameType) -> None:
    """`new_module` is the name that the import asked for, if the module has just got it."""
    module = next((it for it in watch.modules if is_part_of(path, it)), None)
    frame = next((it for it in stack(importer) if package_of(it) not in GO_BETWEENS), None)
    if not module or not frame or follows(frame):
        return
    code = frame.f_code
    if code.co_code[frame.f_lasti] == opmap["IMPORT_NAME"]:
        if not is_planned(frame) and any(watch.name in it.split(".") for it in code.co_names):
            watch.blame(frame, True, is_spelled=True)
        return
    folder = dirname(join(ROOT, module.removesuffix("__init__.py").rstrip("/")))
    is_listed = any(
        package_of(frame) in listers.get(it, ()) for it in (folder, dirname(join(ROOT, path)))
    )
    holds_it = any(it is watch.name for at in stack(frame, 4) for it in at.f_locals.values())
    is_derived = holds_it or is_planned(frame) and watch.spells(frame, False)
    is_own = is_part_of(place(code.co_filename), module)
    if not (is_listed or is_derived or is_own or watch.is_cut_from_an_edit(importer, new_module)):
        watch.blame(frame, False)


def watch_imports() -> None:
    bootstrap = vars(sys.modules["_frozen_importlib"])
    plain = bootstrap["_find_and_load"]

    def find_and_load(name: str, *more: object) -> object:
        new_module = "" if name in sys.modules else name
        module = plain(name, *more)
        for watch in (it for part in name.split(".") for it in BY_NAME.get(part, ())):
            check_import(watch, file_of(module), new_module, frame_at(1))
        return module

    def note_listing(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], (int, bytes)):
            packages = [package_of(it) for it in stack(frame_at(0), 12)]
            if packages[:1] != ["importlib"]:
                found = next((it for it in packages if it not in GO_BETWEENS), "")
                listers.setdefault(realpath(arguments[0] or "."), set()).add(found)

    bootstrap["_find_and_load"] = find_and_load
    sys.addaudithook(note_listing)
