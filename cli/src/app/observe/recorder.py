"""Records what the sites of a rename meet while a command runs, and who else looks the name up.

It is loaded as `sitecustomize`, reads `probes.json` from its own folder, and appends to a log
there. It needs Python 3.9 and nothing else. `engine/src/observation.rs` defines both formats.
"""

from __future__ import annotations

import ast
import builtins
import sys
from _thread import _local, get_ident
from bisect import bisect_left
from functools import cache, partial
from importlib.machinery import SourceFileLoader
from json import dumps, loads
from opcode import opmap
from os import environ, getpid, pathsep, sep
from os.path import abspath, dirname, join, realpath
from re import escape, search
from types import CodeType, FrameType, FunctionType, MappingProxyType, MethodType, ModuleType
from weakref import ProxyTypes, finalize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Probe = dict[str, Any]
    # The kind, the probe of a definition or -1, a title, and a file.
    Meeting = tuple[str, int, str, str]

# A copy, since the recorder replaces some of them and tests may replace any.
__builtins__ = dict(vars(builtins))

FOLDER = dirname(__file__)
with open(join(FOLDER, "probes.json"), "rb") as stream:
    BRIEF = loads(stream.read())
ROOT = join(BRIEF["root"], "")
CALLS = "__renym__"
MISSING: Any = object()
TARGET: Meeting = ("target", -1, "", "")
NOTHING: Meeting = ("nothing", -1, "", "")
HOOKS = {"__getattr__", "__getattribute__", "__setattr__", "__delattr__"}
# These take every name from a definition, so they follow a rename.
FOLLOWERS = {"abc", "annotationlib", "copy", "copyreg", "dataclasses", "doctest", "enum", "typing"}
FOLLOWERS |= {"_pickle", "cloudpickle", "dill", "importlib", "inspect", "multiprocessing", "pickle"}
LISTERS = {"glob", "importlib", "os", "pathlib", "pkgutil", "runpy"}
VAR_KEYWORDS = 0x08

frame_at = sys._getframe
calls: list[Callable[..., Any]] = []
written: set[str] = set()
traps: dict[type, object] = {}
# By thread: the site whose proxy is at work, and the keyword that a frame is about to pass.
forwarding: dict[int, tuple[Site, set[Meeting]]] = {}
passing: dict[int, tuple[Key, int]] = {}
# The packages that have listed a folder.
listers: dict[str, set[str]] = {}


def write(**record: object) -> None:
    # At once, since a process may end without running any handler.
    if (line := dumps(record)) not in written:
        written.add(line)
        with open(join(FOLDER, f"{getpid()}.log"), "a") as log:
            log.write(line + "\n")


@cache
def place(file: str) -> str:
    """The path under the root, or else the name as it is."""
    path = realpath(file)
    return path[len(ROOT) :].replace(sep, "/") if path.startswith(ROOT) and "<" not in file else file


def file_of(module: object) -> str:
    file = vars(module).get("__file__") if issubclass(type(module), ModuleType) else None
    return place(file) if type(file) is str else ""


def home_of(cls: type) -> str:
    return file_of(sys.modules.get(str(cls.__module__)))


@cache
def source_has(path: str, pattern: str) -> bool:
    with open(join(ROOT, path), "rb") as source:
        return search(pattern.encode(), source.read()) is not None


def remember(table: dict[int, Any], key: object, value: object) -> None:
    """Keeps `value` for as long as `key` lives, and no longer."""
    if id(key) not in table:
        finalize(key, table.pop, id(key), None).atexit = False
    table[id(key)] = value


def own_dict(value: object) -> dict[str, Any]:
    try:
        found = object.__getattribute__(value, "__dict__")
    except Exception:
        return {}
    return found if isinstance(found, dict) else {}


def stack(frame: FrameType | None, limit: int = -1) -> Iterator[FrameType]:
    while frame and limit:
        if frame.f_globals is not globals():
            yield frame
            limit -= 1
        frame = frame.f_back


def package_of(frame: FrameType) -> str:
    name = str(frame.f_globals.get("__name__"))
    return "importlib" if name.startswith("_frozen_importlib") else name.partition(".")[0]


def is_planned(frame: FrameType) -> bool:
    return place(frame.f_code.co_filename) in BRIEF["files"]


def follows(frame: FrameType) -> bool:
    """Whether the code in `frame` gets its names from the definitions that the plan edits."""
    code = frame.f_code
    if code.co_filename.startswith("<") and not code.co_filename.startswith("<frozen"):
        is_made_for_a_class = code.co_name.startswith("__")
        return is_made_for_a_class or any(package_of(it) in FOLLOWERS for it in stack(frame, 2))
    return package_of(frame) in FOLLOWERS and not is_planned(frame)


class Key(str):
    """The name, as a key of a namespace or a keyword. Lookups must compare with it, and so show."""

    watch: Watch
    site: Site | None = None
    has_arrived = False
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if (is_same := str.__eq__(self, other)) is True and type(other) is str:
            frame, watch = frame_at(1), self.watch
            if self.site:
                passing[get_ident()] = (self, id(frame))
                if reader := watch.user(other, frame, False):
                    self.has_arrived = True
                    self.site.record({("other", -1, f"a key in `{reader.f_code.co_name}`", "")})
            elif other is not watch.name or id(frame.f_code) not in watch.planned_code:
                watch.check(other, frame, True)
        return is_same

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return sys.intern, (str(self),)


class Watch:
    """One rename: what its target is at run time, and who asks for it."""

    def __init__(self, number: int, data: dict[str, Any]) -> None:
        self.number, self.name, self.data = number, sys.intern(data["name"]), data
        self.definitions: dict[tuple[str, object], Meeting] = {}
        self.classes: dict[int, Meeting] = {}
        self.given: dict[int, set[Meeting]] = {}
        self.by_class: dict[int, set[Meeting] | None] = {}
        self.values: dict[int, object] = {}
        self.planned_code: dict[int, bool] = {}
        self.harmless: set[tuple[object, ...]] = set()
        self.blamed: set[tuple[str, int]] = set()

    def key(self, site: Site | None = None) -> Key:
        key = Key(self.name)
        key.watch, key.site = self, site
        return key

    def declare(self, meeting: Meeting, cls: object) -> None:
        if issubclass(type(cls), type) and isinstance(cls, type):
            remember(self.classes, cls, meeting)
            self.by_class.update(dict.fromkeys(self.by_class))
            if meeting is TARGET:
                if type(method := vars(cls).get(self.name)) is FunctionType:
                    remember(self.values, method, None)
                set_trap(self, cls)

    def mark(self, namespace: dict[str, Any]) -> None:
        """Gives a module's variable a `Key`, in its place in the order."""
        names = list(namespace)
        if self.name in namespace:
            value = namespace[self.name]
            if callable(value):
                self.values[id(value)] = value
            for name in names[names.index(self.name) :]:
                value = namespace.pop(name)
                namespace[self.key() if name == self.name else name] = value

    def meets(self, value: Any) -> set[Meeting]:
        """Whose member the name is on `value`. Empty if no definition says."""
        cls = value.__class__ if type(value) in ProxyTypes else type(value)
        if issubclass(cls, ModuleType):
            return self.in_module(value) or self.in_class(cls)
        if cls is super and value.__self_class__:
            order = value.__self_class__.__mro__
            return self.in_classes(order[order.index(value.__thisclass__) + 1 :])
        if issubclass(cls, type):
            return self.in_class(value) or self.in_class(cls)
        if any(it.__name__ == "NonCallableMock" for it in cls.__mro__):
            spec = own_dict(value).get("_spec_class")
            return (spec and self.in_class(spec)) or {("unknown", -1, "a mock", "")}
        return self.in_class(cls)

    def in_class(self, cls: type) -> set[Meeting]:
        if (found := self.by_class.get(id(cls))) is None:
            remember(self.by_class, cls, found := self.in_classes(cls.__mro__))
        return found

    def in_classes(self, order: tuple[type, ...]) -> set[Meeting]:
        name = self.name
        # A class is used before its statement ends, by its metaclass and its decorators.
        named = ((home_of(it), it.__qualname__.replace("<locals>.", "")) for it in order)
        declared = map(self.classes.get, map(id, order), map(self.definitions.get, named))
        if found := set(filter(None, declared)):
            return found
        for cls in order:
            if id(cls) in self.given:
                return self.given[id(cls)]
            member, path = vars(cls).get(name, MISSING), home_of(cls)
            if id(member) in self.values or id(own_dict(member).get("__wrapped__")) in self.values:
                return {TARGET}
            # A name that is made at run time may be made from the target's.
            if path in BRIEF["files"] or not path.endswith(".py") or cls.__name__ == "Namespace":
                is_its_own = member is not MISSING and not path.endswith(".py")
            else:
                field = rf"\bself\.{escape(name)}\b|\n\s+{escape(name)}: "
                is_its_own = source_has(path, field if member is MISSING else rf"\b{escape(name)}\b")
            if is_its_own or name in vars(cls).get("_fields", ()) and issubclass(cls, tuple):
                return {("other", -1, f"`{cls.__qualname__}`", path)}
        return set()

    def in_module(self, module: ModuleType) -> set[Meeting]:
        path, value = file_of(module), vars(module).get(self.name, MISSING)
        if found := self.definitions.get((path, "")):
            return {found}
        if file_of(value) in self.data["modules"] or id(value) in self.values:
            return {TARGET}
        is_source = path.endswith(".py")
        if value is MISSING or is_source and not source_has(path, rf"\b{escape(self.name)}\b"):
            return set()
        return set() if path in BRIEF["files"] else {("other", -1, f"`{module.__name__}`", path)}

    def takes(self, callee: Any) -> set[Meeting]:
        """Whose parameter the keyword fills in a call of `callee`. Empty if it has none such."""
        cls = type(callee)
        if cls is MethodType or cls is partial:
            return self.takes(callee.__func__ if cls is MethodType else callee.func)
        if cls is not FunctionType:
            holders = [(cls, "__call__")]
            if issubclass(cls, type):
                holders += [(callee, "__new__"), (callee, "__init__")]
            found: set[Meeting] = set()
            for holder, special in holders:
                if type(function := getattr(holder, special, None)) is FunctionType:
                    is_made = function.__code__.co_filename.startswith("<")
                    is_field = is_made and self.name in keywords_of(function.__code__)
                    found |= self.in_class(holder) if is_field else self.takes(function)
            return found
        code = callee.__code__
        path = place(code.co_filename)
        if self.name not in keywords_of(code):
            return set()
        if meeting := self.definitions.get((path, code.co_firstlineno)):
            return {meeting}
        is_library = path.endswith(".py") and path not in BRIEF["files"]
        return {("other", -1, f"`{callee.__qualname__}`", path)} if is_library else set()

    def spells(self, frame: FrameType, as_identifier: bool) -> bool:
        code, name = frame.f_code, self.name
        if as_identifier and name in code.co_names:
            return True
        tables = (frame.f_globals.get(it) for it in code.co_names if it.isupper())
        return any(
            any(item is name for item in it) if type(it) in (tuple, list, set, frozenset) else it is name
            for it in (*code.co_consts, *tables)
        )

    def user(self, key: str | None, frame: FrameType, as_identifier: bool) -> FrameType | None:
        """The frame that would still ask for the old name after the rename, if there is one.

        A name from a definition or from a site of the plan is the interned string. One that is
        computed, parsed or read is another object. `key` is `None` if it cannot be seen.
        """
        while key is None or key is self.name:
            if frame.f_code.co_name not in HOOKS or not frame.f_back:
                break
            key, frame, as_identifier = self.name, frame.f_back, True
        code = frame.f_code
        if frame.f_globals is globals():
            return None
        if key is None and not self.spells(frame, True):
            if any(it is self.name or type(it) is Key for it in frame.f_locals.values()):
                return None
            if self.data["has_getter"] or opmap.get("MATCH_CLASS", -1) in set(code.co_code[::2]):
                return None
        elif key is None or key is self.name:
            if is_planned(frame):
                remember(self.planned_code, code, True)
                return None
            # A template's compiled code hands the name to a helper.
            caller = frame.f_back or frame
            path = (code.co_filename, code.co_firstlineno, caller.f_code.co_filename, caller.f_lineno)
            if path in self.harmless:
                return None
            if not self.spells(frame, as_identifier):
                if follows(frame) or is_planned(caller) or not self.spells(caller, False):
                    self.harmless.add(path)
                    return None
                frame = caller
        if (frame.f_code.co_filename, frame.f_lineno) in self.blamed:
            return frame
        is_pickling = as_identifier and any("pickle" in it.lower() for it in code.co_names)
        return None if is_pickling or follows(frame) or self.is_edited_text(frame) else frame

    def is_edited_text(self, frame: FrameType) -> bool:
        """Whether the name seems to be cut from a longer text that the plan edits."""
        texts, name = self.data["texts"], self.name
        for it in stack(frame, 8 if texts else 0):
            # `patch` keeps nothing of its text but the name.
            if it.f_globals.get("__name__") in ("unittest.mock", "mock.mock"):
                return any(text.endswith(f".{name}") or f".{name}." in text for text in texts)
            values = [*it.f_locals.values()]
            values += [part for value in values for part in own_dict(value).values()]
            for held in (*values, *it.f_code.co_consts):
                is_longer = type(held) is str and name in held and held != name
                if is_longer and any(held in text or text in held for text in texts):
                    return True
        return False

    def check(self, key: str | None, frame: FrameType, as_identifier: bool) -> None:
        if user := self.user(key, frame, as_identifier):
            self.blame(user, not is_planned(user) and self.spells(user, as_identifier))

    def blame(self, frame: FrameType, is_spelled: bool) -> None:
        if (at := (frame.f_code.co_filename, frame.f_lineno)) not in self.blamed:
            self.blamed.add(at)
            frames = [(place(it.f_code.co_filename), it.f_lineno or 0) for it in stack(frame)]
            write(use={"watch": self.number, "is_spelled": is_spelled, "stack": frames})

    def enter(self, meeting: Meeting) -> None:
        """Runs first in each function that has the name as a parameter."""
        caller = frame_at(1).f_back
        if passing:
            key, frame = passing.pop(get_ident(), (None, 0))
            if key and key.site and frame == id(caller):
                key.has_arrived = True
                return key.site.record({meeting})
        if caller and meeting is TARGET and id(caller.f_code) not in self.planned_code:
            self.check_keywords(caller)

    def check_keywords(self, caller: FrameType) -> None:
        code = caller.f_code
        if caller.f_globals is globals() or (code.co_filename, id(code)) in self.harmless:
            return
        labels = (it for it in code.co_consts if type(it) is tuple)
        if not is_planned(caller) and any(self.name in it for it in labels):
            self.check(self.name, caller, False)
        elif opmap["CALL_FUNCTION_EX"] not in code.co_code[::2]:
            self.harmless.add((code.co_filename, id(code)))
        else:
            values = [*caller.f_locals.values()]
            for mapping in (it for it in values if type(it) is dict and self.name in it):
                key = next(it for it in list(mapping) if type(it) in (str, Key) and it == self.name)
                if type(key) is str and key is not self.name:
                    self.check(key, caller, False)

    def check_import(self, module: object, dotted: str, importer: FrameType) -> None:
        path = file_of(module)
        tops = [it for it in self.data["modules"] if path == it or is_inside(path, it)]
        if not tops or self.name not in dotted.split("."):
            return
        frame = next((it for it in stack(importer) if package_of(it) not in LISTERS), None)
        if not frame or follows(frame) or is_inside(place(frame.f_code.co_filename), tops[0]):
            return
        code = frame.f_code
        if code.co_code[frame.f_lasti] == opmap["IMPORT_NAME"]:
            if not is_planned(frame) and any(self.name in it.split(".") for it in code.co_names):
                self.blame(frame, True)
            return
        folder = dirname(join(ROOT, tops[0].removesuffix("/__init__.py")))
        held = [value for it in stack(frame, 4) for value in it.f_locals.values()]
        # The module's own `__name__`, or a string of the plan, follows the rename.
        is_derived = any(it is self.name for it in held) or self.spells(frame, False)
        is_listed = package_of(frame) in listers.get(abspath(folder), ())
        is_own = dotted is vars(module).get("__name__") and dotted in self.values.values()
        self.values[id(dotted)] = dotted
        if not (is_derived or is_listed or is_own or self.is_edited_text(importer)):
            self.blame(frame, False)


def is_inside(path: str, module: str) -> bool:
    return module.endswith(("/__init__.py", "/")) and path.startswith(module.removesuffix("__init__.py"))


def keywords_of(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[code.co_posonlyargcount : code.co_argcount + code.co_kwonlyargcount]


class Site:
    """An attribute or a keyword that spells the name."""

    def __init__(self, number: int, probe: Probe, is_store: bool) -> None:
        self.number, self.watch, self.verdict = number, WATCHES[probe["watch"]], probe["verdict"]
        self.is_store = is_store
        self.seen: dict[int, bool] = {}
        self.met: set[Meeting] = set()

    def record(self, meetings: set[Meeting]) -> None:
        for meeting in meetings - self.met:
            self.met.add(meeting)
            write(met=[self.number, *meeting])

    def receiver(self, value: Any) -> Any:
        return value if id(type(value)) in self.seen else self.meet(value)

    def meet(self, value: Any) -> Any:
        watch, cls = self.watch, type(value)
        # Such an object does not have what its class has.
        varies = issubclass(cls, (type, ModuleType, super, *ProxyTypes))
        if varies and id(value) in self.seen:
            return value
        found = watch.meets(value)
        holder = value if issubclass(cls, type) else cls
        if not found and self.verdict != "open":
            if self.is_store:
                other = ("other", -1, f"`{holder.__qualname__}`", home_of(holder))
                remember(watch.given, holder, {TARGET if self.verdict == "target" else other})
                watch.by_class.update(dict.fromkeys(watch.by_class))
        elif not found:
            holders = (*holder.__mro__, *cls.__mro__)
            has_it = watch.name in own_dict(value) or any(watch.name in vars(it) for it in holders)
            hooks = ["__setattr__"] if self.is_store else ["__getattr__", "__getattribute__"]
            namespaces = (own_dict(value), *map(vars, cls.__mro__))
            if not has_it and any(type(it.get(hook)) is FunctionType for it in namespaces for hook in hooks):
                return Forward((self, value))
            is_open = has_it or self.is_store or hasattr(cls, "__getattr__")
            self.record({undeclared(holder) if is_open else NOTHING})
            return value
        self.record(found)
        if not varies or issubclass(cls, (type, ModuleType)):
            remember(self.seen, value if varies else cls, True)
        return value

    def callee(self, callee: Any) -> Any:
        function = callee.__func__ if type(callee) is MethodType else callee
        if id(function) in self.seen:
            return callee
        self.record(found := self.watch.takes(function))
        if not found and self.verdict == "open":
            return partial(self.follow_keyword, callee)
        if type(function) is FunctionType or issubclass(type(function), type):
            remember(self.seen, function, True)
        return callee

    def follow_keyword(self, callee: Any, /, *args: Any, **keywords: Any) -> Any:
        key = self.watch.key(self)
        result = callee(*args, **{key if k == key.watch.name else k: v for k, v in keywords.items()})
        if not key.has_arrived:
            function = callee.__func__ if type(callee) is MethodType else callee
            # A generator or a coroutine has not started yet.
            wrapped = args[0] if callee is partial else own_dict(function).get("__wrapped__")
            title = function.__qualname__ if type(function) in (FunctionType, type) else type(function).__qualname__
            lost = ("unknown", -1, f"`{title}`, from where the keyword reaches no parameter", "")
            self.record(self.watch.takes(wrapped) or {lost})
        return result


def undeclared(cls: type) -> Meeting:
    return ("unknown", -1, f"`{cls.__qualname__}`, which does not declare the name", "")


class Forward(tuple["Site", object]):
    """Stands in for a proxy during one access, to see where the proxy takes the name."""

    def __getattribute__(self, name: str) -> Any:
        return through_proxy(self, getattr, name)

    def __setattr__(self, name: str, value: object) -> None:
        through_proxy(self, setattr, name, value)

    def __delattr__(self, name: str) -> None:
        through_proxy(self, delattr, name)


def through_proxy(forward: Forward, operation: Callable[..., Any], name: str, *more: object) -> Any:
    (site, proxy), thread = forward, get_ident()
    outer, found = forwarding.get(thread), set()  # type: tuple[Site, set[Meeting]] | None, set[Meeting]
    forwarding[thread] = (site, found)
    try:
        result = operation(proxy, name, *more)
        found = found or {undeclared(type(proxy))}
        return result
    finally:
        site.record(found or {NOTHING})
        del forwarding[thread]
        if outer:
            forwarding[thread] = outer


def set_trap(watch: Watch, cls: type) -> None:
    """Puts a descriptor in the member's place, to see the lookups that no builtin makes."""
    name, planned = watch.name, watch.planned_code
    original = vars(cls).get(name, MISSING)
    is_descriptor = hasattr(type(original), "__get__")
    is_special = issubclass(cls, (type, ModuleType, _local)) or hasattr(cls, "_member_map_")
    is_inherited = original is MISSING and any(name in vars(it) for it in cls.__mro__)
    # A class without instances is a table of constants, which is often read through `__dict__`.
    is_table = not is_descriptor and type(getattr(cls, "__init__")) is not FunctionType  # noqa: B009
    if is_special or is_inherited or is_table or vars(cls).get("_is_protocol") or type(original) in traps:
        return

    def member(owner: type) -> Any:
        if original is not MISSING or owner is cls or cls not in owner.__mro__:
            return original
        later = owner.__mro__[owner.__mro__.index(cls) + 1 :]
        return next((vars(it)[name] for it in later if name in vars(it)), MISSING)

    def get(_: object, instance: Any, owner: Any = None) -> Any:
        if id((frame := frame_at(1)).f_code) not in planned:
            watch.check(None, frame, True)
        if is_descriptor:
            return type(original).__get__(original, instance, owner)
        found = member(owner or type(instance))
        if instance is not None and (found is MISSING or not hasattr(type(found), "__set__")):
            if (value := own_dict(instance).get(name, MISSING)) is not MISSING:
                return value
        if found is MISSING:
            what = "type object {!r}" if instance is None else "{!r} object"
            raise AttributeError(f"{what.format(owner.__name__)} has no attribute {name!r}")
        getter = getattr(type(found), "__get__", None)
        return getter(found, instance, owner) if getter else found

    def change(_: object, instance: Any, *value: Any) -> None:
        if id((frame := frame_at(1)).f_code) not in planned:
            watch.check(None, frame, True)
        found, namespace = member(type(instance)), own_dict(instance)
        if found is not MISSING and hasattr(type(found), "__set__"):
            getattr(type(found), "__set__" if value else "__delete__")(found, instance, *value)
        elif value and type(instance).__dictoffset__:
            namespace[name] = value[0]
        elif value or namespace.pop(name, MISSING) is MISSING:
            raise AttributeError(f"{type(instance).__name__!r} object has no attribute {name!r}")

    body: dict[str, object] = {"__get__": get, "__slots__": ()}
    if not is_descriptor or hasattr(type(original), "__set__"):
        body.update(__set__=change, __delete__=change)
    # Whoever takes it from `__dict__` can use it as the member itself.
    for special in ("__call__", "__setattr__", "__eq__", "__hash__", "__repr__", "__bool__"):
        if original is not MISSING and any(special in vars(it) for it in type(original).__mro__):
            method = getattr(type(original), special)
            body[special] = method and staticmethod(partial(method, original))
    body["__getattribute__"] = staticmethod(partial(getattr, original))
    traps[trap := type(type(original).__name__, (), body)] = original
    type.__setattr__(cls, name, trap())


def looked_up(owner: object, key: str, frame: FrameType) -> None:
    for watch in BY_NAME[key]:
        if type(owner) is Forward or not (found := watch.meets(owner)):
            continue
        site, reached = forwarding.get(get_ident(), (None, set()))
        if site and site.watch is watch and key is watch.name:
            reached |= found
        if type(key) is Key:
            if key.site and key.watch is watch:
                key.has_arrived = True
                key.site.record(found)
        elif TARGET in found:
            watch.check(key, frame, False)


def watch_builtins() -> None:
    def watched(plain: Callable[..., Any]) -> Callable[..., Any]:
        def lookup(owner: object, name: str, /, *more: object) -> Any:
            if name in BY_NAME:
                looked_up(owner, name, frame_at(1))
            return plain(owner, name, *more)

        return lookup

    def without_traps(*owner: Any) -> Any:
        found = vars(*owner) if owner else frame_at(1).f_locals
        if type(found) is not MappingProxyType or not any(type(found.get(it)) in traps for it in BY_NAME):
            return found
        members = ((name, traps.get(type(it), it)) for name, it in found.items())
        return MappingProxyType({name: it for name, it in members if it is not MISSING})

    def listed(*owner: Any) -> list[str]:
        names = dir(*owner) if owner else sorted(frame_at(1).f_locals)
        if owner and MISSING in (it for it in traps.values() if it is MISSING):
            cls = owner[0] if issubclass(type(owner[0]), type) else type(owner[0])
            for name in BY_NAME.keys() & names - own_dict(owner[0]).keys():
                held = [vars(it)[name] for it in cls.__mro__ if name in vars(it)]
                if held and all(traps.get(type(it)) is MISSING for it in held):
                    names.remove(name)
        return names

    replaced = {it.__name__: watched(it) for it in (getattr, hasattr, setattr, delattr)}
    for name, function in {**replaced, "vars": without_traps, "dir": listed}.items():
        # Pickle finds them by these.
        function.__name__ = function.__qualname__ = name
        function.__module__ = "builtins"
        setattr(builtins, name, function)


def watch_imports() -> None:
    bootstrap = vars(sys.modules["_frozen_importlib"])
    plain = bootstrap["_find_and_load"]

    def find_and_load(name: str, *more: object) -> object:
        module = plain(name, *more)
        for watch in (it for part in name.split(".") for it in BY_NAME.get(part, ())):
            watch.check_import(module, name, frame_at(1))
        return module

    def note_listing(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir") and not isinstance(arguments[0], (int, bytes)):
            frames = list(stack(frame_at(0), 12))
            if frames and package_of(frames[0]) != "importlib":
                found = next((it for it in map(package_of, frames) if it not in LISTERS), "")
                listers.setdefault(realpath(arguments[0] or "."), set()).add(found)

    bootstrap["_find_and_load"] = find_and_load
    sys.addaudithook(note_listing)


def call_at(at: ast.AST, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
    """An expression that calls `function`, with the position of `at`."""
    calls.append(function)
    table = ast.Name(CALLS, ast.Load())
    callee = ast.Subscript(table, number := ast.Constant(len(calls) - 1), ast.Load())
    call = ast.Call(callee, list(arguments), [])
    for node in (table, number, callee, call, *(it for it in arguments if not hasattr(it, "lineno"))):
        ast.copy_location(node, at)
    return call


def probe_node(node: Any, parent: Any, block: list[Any], number: int, probe: Probe) -> None:
    """Applies one probe to `node`, which stands in the list `block` of `parent`."""
    watch, kind = WATCHES[probe["watch"]], probe["kind"]
    meeting = TARGET if probe["verdict"] == "target" else ("other", number, "", "")

    def insert(body: list[Any], at: int, function: Callable[..., Any], *arguments: ast.expr) -> None:
        body.insert(at, ast.copy_location(ast.Expr(call_at(node, function, *arguments)), node))

    if kind == "attribute":
        site = Site(number, probe, isinstance(node.ctx, ast.Store))
        node.value = call_at(node.value, site.receiver, node.value)
    elif kind == "lookup" and isinstance(parent, ast.Call) and parent.args[1:2] == [node]:
        site = Site(number, probe, getattr(parent.func, "id", "") == "setattr")
        parent.args[0] = call_at(parent.args[0], site.receiver, parent.args[0])
    elif kind == "keyword" and isinstance(parent, ast.Call):
        parent.func = call_at(parent.func, Site(number, probe, False).callee, parent.func)
    elif kind == "string" and node.value == watch.name:
        call = call_at(node, partial(str, "".join(watch.name)))
        node.__class__, node.__dict__ = ast.Call, vars(call)
    elif kind == "class":
        declare = partial(watch.declare, meeting)
        insert(block, block.index(node) + 1, declare, ast.Name(node.name, ast.Load()))
    elif kind == "function":
        watch.definitions[probe["path"], first_line(node)] = meeting
        has_docstring = ast.get_docstring(node, clean=False) is not None
        insert(node.body, int(has_docstring), partial(watch.enter, meeting))
    elif kind == "global" and meeting is TARGET:
        insert(block, block.index(node) + 1, lambda: watch.mark(frame_at(1).f_globals))


def first_line(node: Any) -> int:
    return int(min(it.lineno for it in (node, *getattr(node, "decorator_list", ()))))


def instrument(tree: ast.Module, path: str) -> ast.Module:
    write(loaded=path)
    probes: dict[tuple[str, int, int], list[tuple[int, Probe]]] = {}
    for number, probe in PROBES[path]:
        kind = "string" if probe["kind"] == "lookup" else probe["kind"]
        probes.setdefault((kind, probe["line"], probe["column"]), []).append((number, probe))
    lines = sorted(line for _, line, _ in probes)
    found = []
    # No recursion, which a long chain of operators would exhaust.
    parents: list[Any] = [tree]
    while parents:
        parent = parents.pop()
        for field, value in ast.iter_fields(parent):
            # An annotation may be kept as text, and a pattern can hold no call.
            if field in ("annotation", "returns", "pattern", "type_params"):
                continue
            for node in value if type(value) is list else [value]:
                keys: list[tuple[str, int, int]] = []
                if isinstance(node, ast.stmt):
                    inside = lines[bisect_left(lines, first_line(node)) : bisect_left(lines, (node.end_lineno or 0) + 1)]
                    if not inside:
                        continue
                    keys += [("global", line, 0) for line in set(inside) if parent is tree]
                if kind := KINDS.get(type(node), ""):
                    end = (node.end_lineno, node.end_col_offset)
                    start = (node.lineno, node.col_offset if kind in ("keyword", "string") else 0)
                    keys.append((kind, *(end if kind == "attribute" else start)))
                found += [(node, parent, value, *it) for key in keys for it in probes.get(key, ())]
                if isinstance(node, ast.AST):
                    parents.append(node)
    for arguments in found:
        if not isinstance(arguments[1], ast.JoinedStr) and type(arguments[0]) is not ast.Call:
            probe_node(*arguments)
    return tree


def compiled(file: str, path: str) -> CodeType:
    with open(file, "rb") as source:
        tree = instrument(ast.parse(source.read(), file), path)
    return compile(tree, file, "exec", dont_inherit=True)


def patch_pytest(module: dict[str, Any]) -> None:
    """pytest compiles tests itself, and keeps its own bytecode."""
    rewrite, read, store = (module[it] for it in ("rewrite_asserts", "_read_pyc", "_write_pyc"))

    def rewrite_asserts(tree: ast.Module, source: bytes, file: str | None = None, *more: object) -> None:
        path = place(file or "<none>")
        rewrite(instrument(tree, path) if path in PROBES else tree, source, file, *more)

    module["rewrite_asserts"] = rewrite_asserts
    module["_read_pyc"] = lambda file, *more: None if place(str(file)) in PROBES else read(file, *more)
    module["_write_pyc"] = lambda state, code, *more: place(code.co_filename) in PROBES or store(state, code, *more)


def patch_subprocess(module: dict[str, Any]) -> None:
    """A child that is given a `PYTHONPATH` of its own must still load the recorder."""
    plain = module["Popen"]._execute_child

    def execute_child(*arguments: Any) -> object:
        env = environ if arguments[7] is None else arguments[7]
        if FOLDER not in (paths := str(env.get("PYTHONPATH", FOLDER))).split(pathsep):
            env = {**env, "PYTHONPATH": pathsep.join(filter(None, (FOLDER, paths)))}
            arguments = (*arguments[:7], env, *arguments[8:])
        return plain(*arguments)

    module["Popen"]._execute_child = execute_child


def watch_loading() -> None:
    plain = SourceFileLoader.get_code
    patches = {"_pytest.assertion.rewrite": patch_pytest, "subprocess": patch_subprocess}

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        is_plain = type(loader).source_to_code is SourceFileLoader.source_to_code
        if is_plain and (path := place(file := loader.get_filename(name))) in PROBES:
            return compiled(file, path)
        code = plain(loader, name)
        if not code or name not in patches:
            return code

        def run_and_patch(namespace: dict[str, Any]) -> None:
            exec(code, namespace)
            patches[name](namespace)

        calls.append(run_and_patch)
        return compile(f"{CALLS}[{len(calls) - 1}](globals())", __file__, "exec", dont_inherit=True)

    def run_script(event: str, arguments: tuple[Any, ...]) -> None:
        """No loader sees a script, so this runs it and ends the process before Python can."""
        if event == "cpython.run_file":
            main = vars(sys.modules["__main__"])
            main.update(__file__=arguments[0], __cached__=None)
            exec(compiled(arguments[0], place(arguments[0])), main)
            raise SystemExit

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010
    if "subprocess" in sys.modules:
        patch_subprocess(vars(sys.modules["subprocess"]))
    if place(sys.argv[0]) in PROBES:
        vars(run_script)["__cantrace__"] = True
        sys.addaudithook(run_script)


KINDS: dict[type, str] = {ast.Attribute: "attribute", ast.keyword: "keyword", ast.Constant: "string"}
KINDS |= {ast.ClassDef: "class", ast.FunctionDef: "function", ast.AsyncFunctionDef: "function"}
WATCHES = [Watch(*it) for it in enumerate(BRIEF["watches"])]
BY_NAME: dict[str, list[Watch]] = {}
PROBES: dict[str, list[tuple[int, Probe]]] = {}


def start() -> None:
    BRIEF["files"] = set(BRIEF["files"])
    for watch in WATCHES:
        if watch.data["is_attribute"]:
            BY_NAME.setdefault(watch.name, []).append(watch)
    for number, probe in enumerate(BRIEF["probes"]):
        PROBES.setdefault(probe["path"], []).append((number, probe))
        if probe["kind"] in ("class", "global"):
            meeting = TARGET if probe["verdict"] == "target" else ("other", number, "", "")
            WATCHES[probe["watch"]].definitions[probe["path"], probe["scope"]] = meeting
    setattr(builtins, CALLS, calls)
    watch_loading()
    if BY_NAME:
        watch_builtins()
    if any(it.data["modules"] for it in WATCHES):
        watch_imports()
    write(loaded="")
    # The environment's own `sitecustomize` is next.
    sys.path[:] = [it for it in sys.path if it != FOLDER]
    del sys.modules[__name__]
    __import__(__name__)


start()
