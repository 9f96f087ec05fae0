"""A descriptor in a member's place, which sees the lookups that go through no builtin."""

from __future__ import annotations

from _thread import _local
from builtins import dir, getattr, hasattr, vars
from contextlib import suppress
from functools import partial
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

from .run import MISSING, frame_at, own_dict, remember
from .watch import BY_NAME, Watch

# By the id of a trap's class: the member that it stands for, and the class, which keeps that id.
traps: dict[int, tuple[object, type]] = {}

dict_of = object.__getattribute__


def behind(member: object) -> object:
    return traps.get(id(type(member)), (member,))[0]


def can_have_trap(cls: type, name: str) -> bool:
    original, namespaces = vars(cls).get(name, MISSING), list(map(vars, cls.__mro__))
    is_special = issubclass(cls, (type, ModuleType, _local)) or vars(cls).get("_is_protocol")
    is_enum = any("_member_map_" in it for it in namespaces)
    is_inherited = original is MISSING and any(name in it for it in namespaces)
    is_proxy = any(type(it.get("__dict__")) is property for it in namespaces)
    if is_special or is_proxy or is_enum or is_inherited or behind(original) is not original:
        return False
    # A class without instances is a table of constants, which is often read through `__dict__`.
    has_instances = any(type(it.get("__init__")) is FunctionType for it in namespaces)
    return hasattr(type(original), "__get__") or has_instances


def set_trap(watch: Watch, cls: type) -> None:
    name, harmless = watch.name, watch.harmless
    original = vars(cls).get(name, MISSING)
    getter = getattr(type(original), "__get__", None)

    # By the id of a class: whether an instance's own value comes before any of the classes'.
    is_plain: dict[int, bool] = {}

    def member(owner: type) -> Any:
        """What a lookup would have found in the classes."""
        found: Any = original
        if original is MISSING and cls in owner.__mro__:
            later = owner.__mro__[owner.__mro__.index(cls) + 1 :]
            members = (behind(vars(it).get(name, MISSING)) for it in later)
            found = next((it for it in members if it is not MISSING), MISSING)
        if id(owner) not in is_plain:
            remember(is_plain, owner, not hasattr(type(found), "__set__"))
        return found

    def get(_: object, instance: Any, owner: Any = None) -> Any:
        if id((frame := frame_at(1)).f_code) not in harmless:
            watch.check(None, frame, True)
        if getter:
            return getter(original, instance, owner)
        if instance is not None and is_plain.get(id(owner)):
            try:
                return dict_of(instance, "__dict__")[name]
            except (AttributeError, KeyError):
                pass
        found = member(owner := owner or type(instance))
        if instance is not None and is_plain[id(owner)] and name in own_dict(instance):
            return own_dict(instance)[name]
        if found is MISSING:
            what = "type object {!r}" if instance is None else "{!r} object"
            raise AttributeError(f"{what.format(owner.__name__)} has no attribute {name!r}")
        is_descriptor = hasattr(type(found), "__get__")
        return type(found).__get__(found, instance, owner) if is_descriptor else found

    def change(_: object, instance: Any, *value: Any) -> None:
        if id((frame := frame_at(1)).f_code) not in harmless:
            watch.check(None, frame, True)
        owner = type(instance)
        if not is_plain.get(id(owner)) and hasattr(type(found := member(owner)), "__set__"):
            getattr(type(found), "__set__" if value else "__delete__")(found, instance, *value)
        elif value and owner.__dictoffset__:
            dict_of(instance, "__dict__")[name] = value[0]
        elif value or own_dict(instance).pop(name, MISSING) is MISSING:
            raise AttributeError(f"{owner.__name__!r} object has no attribute {name!r}")

    body: dict[str, object] = {"__get__": get, "__slots__": ()}
    if not getter or hasattr(type(original), "__set__"):
        body.update(__set__=change, __delete__=change)
    # Whoever takes it from `__dict__` can use it as the member itself.
    for special in ("__call__", "__setattr__", "__eq__", "__hash__", "__repr__", "__bool__"):
        if any(special in vars(it) for it in type(original).__mro__):
            method = getattr(type(original), special)
            body[special] = method and staticmethod(partial(method, original))
    body["__getattribute__"] = staticmethod(partial(getattr, original))
    trap = type(type(original).__name__, (), body)
    traps[id(trap)] = (original, trap)
    # A compiled metaclass, as of ctypes or Qt, forbids this.
    with suppress(TypeError):
        type.__setattr__(cls, name, trap())


def vars_without_traps(*owner: Any) -> Any:
    found = vars(*owner) if owner else frame_at(1).f_locals
    if type(found) is not MappingProxyType:
        return found if owner or isinstance(found, dict) else dict(found)
    if all(behind(found.get(it)) is found.get(it) for it in BY_NAME):
        return found
    return MappingProxyType({k: behind(v) for k, v in found.items() if behind(v) is not MISSING})


def dir_without_traps(*owner: Any) -> list[str]:
    if not owner:
        return sorted(frame_at(1).f_locals)
    names, cls = dir(*owner), owner[0] if issubclass(type(owner[0]), type) else type(owner[0])
    for name in BY_NAME.keys() & names if traps else ():
        held = [behind(vars(it)[name]) for it in cls.__mro__ if name in vars(it)]
        if held and all(it is MISSING for it in held) and name not in own_dict(owner[0]):
            names.remove(name)
    return names
