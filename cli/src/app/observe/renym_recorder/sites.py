"""What runs at an attribute, a keyword, a variable or an import that spells the name."""

from __future__ import annotations

from _thread import get_ident
from builtins import delattr, getattr, setattr, vars
from collections.abc import Callable
from functools import partial
from types import FunctionType, GenericAlias, MethodType, ModuleType
from typing import Any
from weakref import ProxyTypes

from .run import Probe, home_of, own_dict, remember, write
from .target import NOTHING, TARGET, Meeting, forwards, other, unknown
from .watch import WATCHES

# By thread, the site whose proxy is at work, and what that has reached so far.
forwarding: dict[int, tuple[Site, set[Meeting]]] = {}


def undeclared(cls: type) -> Meeting:
    return unknown(f"`{cls.__qualname__}`, which does not declare the name")


def function_of(callee: Any) -> Any:
    return callee.__func__ if type(callee) is MethodType else callee


class Site:
    """Each method that instrumented code calls gives its argument back, or a stand-in for it."""

    def __init__(self, number: int, probe: Probe, is_store: bool = False) -> None:
        self.number, self.watch, self.verdict = number, WATCHES[probe["watch"]], probe["verdict"]
        self.is_store = is_store
        # The ids of the classes, modules and functions that can show nothing new.
        self.seen: dict[int, None] = {}
        self.seen_instances_of: dict[int, None] = {}
        self.met: set[Meeting] = set()

    def record(self, meetings: set[Meeting]) -> None:
        for meeting in meetings - self.met:
            write(met=[self.number, *meeting])
            self.met.add(meeting)

    def variable(self, value: Any) -> Any:
        self.record(self.watch.of_value(value) or {unknown("a value that does not show its name")})
        return value

    def receiver(self, value: Any) -> Any:
        if id(type(value)) in self.seen_instances_of or id(value) in self.seen:
            return value
        cls, found = type(value), self.watch.on(value)
        holder = value if issubclass(cls, type) else cls
        if not found and self.verdict == "open":
            namespaces = (own_dict(value), *map(vars, (*cls.__mro__, *holder.__mro__)))
            if not any(self.watch.name in it for it in namespaces):
                return Forward((self, value))
            self.record({undeclared(holder)})
            return value
        if not found and self.is_store:
            its_own = other(holder.__qualname__, home_of(holder))
            self.watch.give(holder, TARGET if self.verdict == "target" else its_own)
        self.record(found)
        varies = self.verdict == "open" and TARGET not in found and forwards(cls)
        if issubclass(cls, (type, ModuleType)):
            remember(self.seen, value, None)
        elif not varies and not issubclass(cls, (super, GenericAlias, *ProxyTypes)):
            remember(self.seen_instances_of, cls, None)
        return value

    def callee(self, callee: Any) -> Any:
        if id(function := function_of(callee)) in self.seen:
            return callee
        self.record(found := self.watch.in_call(function))
        if not found and self.verdict == "open":
            return partial(self.follow_keyword, callee)
        if issubclass(type(function), (type, FunctionType)):
            remember(self.seen, function, None)
        return callee

    def follow_keyword(self, callee: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """Calls something that has no parameter of the name, and may hand the keyword on."""
        arrivals: set[Meeting] = set()

        def record(meetings: set[Meeting]) -> None:
            arrivals.update(meetings)
            self.record(meetings)

        key, name = self.watch.key(record), self.watch.name
        result = callee(*arguments, **{key if k == name else k: v for k, v in keywords.items()})
        if not arrivals:
            # A partial, a generator and a coroutine call nothing until later.
            function = function_of(callee)
            later = arguments[0] if callee is partial else own_dict(function).get("__wrapped__")
            named = function if issubclass(type(function), (type, FunctionType)) else type(function)
            lost = unknown(f"`{named.__qualname__}`, from where the keyword reaches no parameter")
            self.record(self.watch.in_call(later) or {lost})
        return result


class Forward(tuple[Site, Any]):
    """Stands in for an object without the name during one access, to see if it hands that on."""

    def __getattribute__(self, name: str) -> Any:
        return through_proxy(self, getattr, name)

    def __setattr__(self, name: str, value: object) -> None:
        through_proxy(self, setattr, name, value)

    def __delattr__(self, name: str) -> None:
        through_proxy(self, delattr, name)


def through_proxy(forward: Forward, operation: Callable[..., Any], *arguments: object) -> Any:
    (site, proxy), thread = forward, get_ident()
    outer = forwarding.get(thread)
    found: set[Meeting] = set()
    forwarding[thread] = (site, found)
    try:
        result = operation(proxy, *arguments)
        found = found or {undeclared(proxy if issubclass(type(proxy), type) else type(proxy))}
        return result
    finally:
        site.record(found or {NOTHING})
        del forwarding[thread]
        if outer:
            forwarding[thread] = outer
