"""Finds the lookups of a target that no edit would follow.

A name that comes from a definition, or from a site of the plan, is Python's one interned string.
A name that is computed, parsed or read from data is another object, and so is each string,
keyword and function's name that the plan leaves.
"""

from __future__ import annotations

import sys
from _thread import get_ident
from builtins import vars
from collections.abc import Callable, Iterator
from dis import get_instructions, opmap
from types import CodeType, FrameType, ModuleType
from typing import Any

from .run import (
    BRIEF,
    frame_at,
    in_template,
    is_generated,
    is_ours,
    is_planned,
    own_dict,
    package_of,
    place,
    remember,
    stack,
    write,
)
from .target import TARGET, Meeting, Target, unknown

HOOKS = {"__getattr__", "__getattribute__", "__setattr__", "__delattr__"}
# These take every name from a definition, so they follow a rename.
FOLLOWERS = {"abc", "annotationlib", "copy", "copyreg", "dataclasses", "doctest", "enum", "typing"}
FOLLOWERS |= {"cloudpickle", "dill", "importlib", "inspect", "multiprocessing", "pickle"}

# By thread, the keyword that a frame is about to pass, and that frame's id.
passing: dict[int, tuple[Key, int]] = {}


def follows(frame: FrameType) -> bool:
    name = frame.f_code.co_name
    if is_generated(frame):
        return name.startswith("__") or any(package_of(it) in FOLLOWERS for it in stack(frame, 2))
    return name == "__setstate__" or package_of(frame) in FOLLOWERS and not is_planned(frame)


def unpacked(code: CodeType) -> list[list[str]]:
    """The variables, each with its attributes, that `code` unpacks into calls."""
    found: list[list[str]] = []
    chain: list[str] = []
    for it in get_instructions(code) if opmap["DICT_MERGE"] in code.co_code[::2] else ():
        if it.opname == "DICT_MERGE" and chain:
            found.append(chain)
        is_load = it.opname.startswith("LOAD_") and it.opname != "LOAD_CONST"
        if it.opname != "EXTENDED_ARG":
            start = chain if it.opname == "LOAD_ATTR" else []
            chain = [*start, it.argval] if is_load and type(it.argval) is str else []
    return found


class Key(str):
    """The name, as a module's key or as a keyword. A lookup must compare with it, and so shows."""

    watch: Watch
    # For a keyword, what tells its site where it has arrived.
    record: Callable[[set[Meeting]], None] | None = None
    __hash__ = str.__hash__

    def __eq__(self, key: object) -> bool:
        if (is_same := str.__eq__(self, key)) is True and type(key) is str:
            frame, watch = frame_at(1), self.watch
            if self.record:
                passing[get_ident()] = (self, id(frame))
                if reader := watch.user(key, frame, False):
                    title = f"a key that `{reader.f_code.co_name}` reads"
                    # A key that no source spells may be made from the target's name.
                    is_spelled = key is watch.left or key is watch.name
                    path = place(reader.f_code.co_filename)
                    self.record({("other", -1, title, path) if is_spelled else unknown(title)})
            elif key is not watch.name or id(frame.f_code) not in watch.harmless:
                watch.check(key, frame, True)
        return is_same

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return sys.intern, (str(self),)


class Watch(Target):
    def __init__(self, number: int, brief: dict[str, Any]) -> None:
        super().__init__(brief["name"], brief["modules"])
        self.number, self.texts, self.has_getter = number, brief["texts"], brief["has_getter"]
        # What the plan leaves with the old name gets this string, which is not the interned one.
        self.left = "".join(self.name)
        # By the id of a code object.
        self.harmless: dict[int, None] = {}
        self.mappings: dict[int, list[list[str]]] = {}
        self.cleared: set[tuple[object, ...]] = set()
        self.blamed: set[tuple[str, int]] = set()

    def key(self, record: Callable[[set[Meeting]], None] | None = None) -> Key:
        key = Key(self.name)
        key.watch, key.record = self, record
        return key

    def mark(self, namespace: dict[str, Any]) -> None:
        """Gives a module's variable a `Key`, in its place in the order."""
        if self.name in namespace:
            if callable(value := namespace[self.name]):
                self.values[id(value)] = value
            names = list(namespace)
            for name in names[names.index(self.name) :]:
                value = namespace.pop(name)
                namespace[self.key() if name == self.name else name] = value

    def spells(self, frame: FrameType, as_identifier: bool) -> bool:
        code, name = frame.f_code, self.name
        tables = (frame.f_globals.get(it) for it in code.co_names if it.isupper())
        held: list[Any] = [*code.co_consts, *tables]
        held += [item for it in held if type(it) in (tuple, list, set, frozenset) for item in it]
        return (as_identifier and name in code.co_names) or any(it is name for it in held)

    def user(self, key: str | None, frame: FrameType, as_identifier: bool) -> FrameType | None:
        """The frame that would still ask for the old name after the rename, if there is one.

        `key` is `None` where it cannot be seen. Unless `as_identifier`, it was passed as a string.
        """
        while (key is None or key is self.name) and frame.f_code.co_name in HOOKS and frame.f_back:
            key, frame, as_identifier = self.name, frame.f_back, True
        code, caller = frame.f_code, frame.f_back or frame
        if is_ours(frame):
            remember(self.harmless, code, None)
            return None
        if (code.co_filename, frame.f_lineno) in self.blamed:
            return frame
        if key is self.name or key is None and self.spells(frame, True):
            if is_planned(frame):
                remember(self.harmless, code, None)
                return None
            way = (code.co_filename, code.co_firstlineno, id(caller.f_code), caller.f_lasti)
            if way in self.cleared:
                return None
            if not self.spells(frame, as_identifier):
                # A template's compiled code hands the name to a helper.
                if follows(frame) or is_planned(caller) or not self.spells(caller, False):
                    self.cleared.add(way)
                    return None
                frame = caller
        elif key is None:
            # It may be a variable's, a getter's, or one that `case Point(x, y)` gets from the class.
            holds_it = any(it is self.name or type(it) is Key for it in frame.f_locals.values())
            if holds_it or self.has_getter or opmap.get("MATCH_CLASS") in set(code.co_code[::2]):
                return None
        # Pickle has no frames of its own, and calls `getattr` for a method.
        is_indirect = as_identifier or "getattr" not in code.co_names
        is_pickling = is_indirect and any("pickle" in it.lower() for it in code.co_names)
        return None if is_pickling or follows(frame) or self.is_cut_from_an_edit(frame) else frame

    def is_cut_from_an_edit(self, frame: FrameType, new_module: str = "") -> bool:
        """Whether a longer text with the name is at hand that will have the new name."""
        name, frames = self.name, list(stack(frame, 8 if self.texts or self.modules else 0))
        # `patch` keeps no more of its text than the parts.
        modules = {it.f_globals.get("__name__") for it in frames[:2]}
        is_patch = not modules.isdisjoint(("unittest.mock", "mock.mock"))
        if is_patch and any(f".{name}." in f"{text}." for text in self.texts):
            return True
        for held in (it for frame in frames for it in values_in(frame) if type(it) is str):
            if name in held and held != name:
                if any(held in text or text in held for text in self.texts):
                    return True
                module = sys.modules.get(held) if self.modules and held is not new_module else None
                if module and held is vars(module).get("__name__"):
                    return True
        return False

    def check(self, key: str | None, frame: FrameType, as_identifier: bool) -> None:
        if frame.f_code.co_name == "__init__" and is_generated(frame) and frame.f_back:
            self.check_keywords(frame.f_back)
        elif user := self.user(key, frame, as_identifier):
            self.blame(user, as_identifier)

    def blame(self, frame: FrameType, as_identifier: bool, is_spelled: bool = False) -> None:
        at = (frame.f_code.co_filename, frame.f_lineno)
        # One line of a library looks names up for all of its templates.
        if at not in self.blamed and (template := in_template(frame)) not in self.blamed:
            is_spelled |= not is_planned(frame) and self.spells(frame, as_identifier)
            frames = [(place(it.f_code.co_filename), it.f_lineno or 0) for it in stack(frame)]
            if template:
                frames, is_spelled = [template, *frames], True
            write(use={"watch": self.number, "is_spelled": is_spelled, "stack": frames})
            self.blamed.add(template or at)

    def enter(self, meeting: Meeting) -> None:
        """Runs first in each of the workspace's functions that has the name as a parameter."""
        caller = frame_at(1).f_back
        key, frame = passing.pop(get_ident(), (None, 0)) if passing else (None, 0)
        if key and key.record and frame == id(caller):
            key.record({meeting})
        elif caller and meeting is TARGET:
            self.check_keywords(caller)

    def check_keywords(self, caller: FrameType) -> None:
        code = caller.f_code
        if (mappings := self.mappings.get(id(code))) is None:
            remember(self.mappings, code, mappings := unpacked(code))
            labels = (it for it in code.co_consts if type(it) is tuple)
            if any(label is self.name for it in labels for label in it):
                self.check(self.name, caller, False)
        for first, *attributes in mappings:
            value = caller.f_locals.get(first, caller.f_globals.get(first))
            for attribute in attributes:
                value = own_dict(value).get(attribute)
            for key in list(value) if type(value) is dict and self.name in value else ():
                if type(key) is str and key == self.name and key is not self.name:
                    self.check(key, caller, False)


def values_in(frame: FrameType) -> Iterator[object]:
    """The constants and variables of `frame`, and the attributes of those."""
    yield from frame.f_code.co_consts
    for value in list(frame.f_locals.values()):
        yield value
        if type(value) is not ModuleType:
            yield from list(own_dict(value).values())


WATCHES = [Watch(*it) for it in enumerate(BRIEF["watches"])]
# Those that can stand after a dot.
BY_NAME: dict[str, list[Watch]] = {}
for watch, brief in zip(WATCHES, BRIEF["watches"]):
    if brief["is_attribute"]:
        BY_NAME.setdefault(watch.name, []).append(watch)
