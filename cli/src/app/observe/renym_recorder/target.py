"""Tells a rename's target from its namesakes, among real objects."""

from __future__ import annotations

import sys
from builtins import getattr, vars
from functools import partial
from re import escape
from types import CodeType, FunctionType, GenericAlias, MethodType, ModuleType
from typing import Any
from weakref import ProxyTypes

from .run import MISSING, PLANNED, file_of, home_of, own_dict, place, remember, source_has

# The kind, the probe of a definition or -1, a title, and a file.
Meeting = tuple[str, int, str, str]
TARGET: Meeting = ("target", -1, "", "")
NOTHING: Meeting = ("nothing", -1, "", "")
MADE_AT_RUN_TIME = 1 << 9


def other(title: str, path: str) -> Meeting:
    return ("other", -1, f"`{title}`", path)


def unknown(title: str) -> Meeting:
    return ("unknown", -1, title, "")


def forwards(cls: type) -> bool:
    return any("__getattr__" in vars(it) for it in cls.__mro__)


def keywords_of(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]


class Target:
    """Something is another symbol only if its own source spells the name: a name that is made at
    run time may be made from the target's. Each question gives no meeting if nothing says."""

    def __init__(self, name: str, modules: list[str]) -> None:
        self.name, self.modules = sys.intern(name), modules
        self.word = rf"\b{escape(name)}\b"
        # By file, and by a class's qualified name, a function's line, or "" for the module.
        self.definitions: dict[tuple[str, object], Meeting] = {}
        # These go by the ids of classes, and of the target's functions and other values.
        self.declared: dict[int, Meeting] = {}
        self.given: dict[int, set[Meeting]] = {}
        self.by_class: dict[int, set[Meeting]] = {}
        self.methods: dict[int, None] = {}
        self.values: dict[int, object] = {}

    def declare(self, cls: type, meeting: Meeting) -> None:
        remember(self.declared, cls, meeting)
        self.by_class = {}
        if meeting is TARGET and type(method := vars(cls).get(self.name)) is FunctionType:
            remember(self.methods, method, None)

    def give(self, cls: type, meeting: Meeting) -> None:
        """Notes that a proved site sets the name on a class that does not declare it."""
        remember(self.given, cls, self.given.get(id(cls), set()) | {meeting})
        self.by_class = {}

    def on(self, value: Any) -> set[Meeting]:
        """Whose member the name is on `value`."""
        try:
            return self.on_object(value)
        except Exception:
            # The program might catch the error, and what the site met would be lost.
            return {unknown("an object that could not be examined")}

    def on_object(self, value: Any) -> set[Meeting]:
        if type(value) is GenericAlias:
            value = value.__origin__
        cls = value.__class__ if type(value) in ProxyTypes else type(value)
        if issubclass(cls, ModuleType):
            return self.on_module(value) or self.on_class(cls)
        if cls is super and value.__self_class__:
            order = value.__self_class__.__mro__
            return self.on_classes(order[order.index(value.__thisclass__) + 1 :])
        if issubclass(cls, type):
            return self.on_class(value) or self.on_class(cls)
        if any(it.__name__ == "NonCallableMock" for it in cls.__mro__):
            spec = own_dict(value).get("_spec_class")
            return (self.on_class(spec) if spec else None) or {unknown("a mock")}
        found = self.on_class(cls)
        if TARGET in found or (found and not forwards(cls)):
            return found
        # An object that may hand the name on has another's only if it holds that itself.
        is_held = self.name in own_dict(value)
        if found:
            return found if is_held or any(self.name in vars(it) for it in cls.__mro__) else set()
        owners = (it for it in cls.__mro__ if is_held and self.is_field_of(it))
        return next(({other(it.__qualname__, home_of(it))} for it in owners), set())

    def on_class(self, cls: type) -> set[Meeting]:
        if (found := self.by_class.get(id(cls))) is None:
            remember(self.by_class, cls, found := self.on_classes(cls.__mro__))
        return found

    def on_classes(self, order: tuple[type, ...]) -> set[Meeting]:
        # A metaclass or a decorator uses a class before its statement has declared it.
        named = ((home_of(it), it.__qualname__.replace("<locals>.", "")) for it in order)
        declared = map(self.declared.get, map(id, order), map(self.definitions.get, named))
        if found := set(filter(None, declared)):
            return found
        for cls in order:
            if id(cls) in self.given:
                return self.given[id(cls)]
            member = vars(cls).get(self.name, MISSING)
            # Django's managers get their methods from a query set in this way.
            if self.methods.keys() & {id(member), id(own_dict(member).get("__wrapped__"))}:
                return {TARGET}
            if member is not MISSING and self.is_member_of(cls):
                return {other(cls.__qualname__, home_of(cls))}
        return set()

    def is_member_of(self, cls: type) -> bool:
        """Whether the name, which `cls` has, is from its source. The plan knows its own files."""
        path = home_of(cls)
        if not path.endswith(".py"):
            is_compiled = cls.__module__ in sys.modules and cls.__module__ != "builtins"
            return is_compiled or not cls.__flags__ & MADE_AT_RUN_TIME
        is_named_tuple = issubclass(cls, tuple) and "_fields" in vars(cls)
        return (is_named_tuple or path not in PLANNED) and source_has(path, self.word)

    def is_field_of(self, cls: type) -> bool:
        """Whether the code of a library's class gives its instances the name."""
        members = vars(cls)
        methods = (it for it in list(members.values()) if type(it) is FunctionType)
        return home_of(cls) not in PLANNED and (
            any(self.name in it.__code__.co_names for it in methods)
            or type(members.get("__annotations__")) is dict
            and self.name in members["__annotations__"]
        )

    def on_module(self, module: ModuleType) -> set[Meeting]:
        path, value = file_of(module), vars(module).get(self.name, MISSING)
        if found := self.definitions.get((path, "")):
            return {found}
        if value is MISSING:
            return set()
        is_spelled = path not in PLANNED and (path[-3:] != ".py" or source_has(path, self.word))
        if file_of(value) in self.modules or id(value) in self.values and not is_spelled:
            return {TARGET}
        return {other(module.__name__, path)} if is_spelled else self.of_value(value)

    def of_value(self, value: Any) -> set[Meeting]:
        """What a module, a class or a function is, given that it goes by the name."""
        cls = type(value)
        if file_of(value) in self.modules or id(value) in self.values:
            return {TARGET}
        if issubclass(cls, ModuleType) and value.__name__.rpartition(".")[2] == self.name:
            # A namespace package has no file to know it by.
            return {other(value.__name__, file_of(value))} if file_of(value) else set()
        if issubclass(cls, (type, FunctionType)) and value.__name__ == self.name:
            found = self.definitions.get((home_of(value), ""), MISSING)
            title = f"{value.__module__}.{value.__qualname__}"
            return set() if found is TARGET else {other(title, home_of(value))}
        return set()

    def in_call(self, callee: Any) -> set[Meeting]:
        """Whose parameter the name is, as a keyword of `callee`."""
        cls = type(callee)
        if cls is MethodType or cls is partial:
            return self.in_call(callee.__func__ if cls is MethodType else callee.func)
        if cls is not FunctionType:
            holders = [(cls, "__call__")]
            if issubclass(cls, type):
                holders += [(callee, "__new__"), (callee, "__init__")]
            found: set[Meeting] = set()
            for holder, special in holders:
                if type(function := getattr(holder, special, None)) is FunctionType:
                    code = function.__code__
                    is_field = code.co_filename.startswith("<") and self.name in keywords_of(code)
                    found |= self.on_class(holder) if is_field else self.in_call(function)
            return found
        path = place(callee.__code__.co_filename)
        if self.name not in keywords_of(callee.__code__):
            return set()
        if meeting := self.definitions.get((path, callee.__code__.co_firstlineno)):
            return {meeting}
        is_library = path.endswith(".py") and path not in PLANNED
        return {other(callee.__qualname__, path)} if is_library else set()
