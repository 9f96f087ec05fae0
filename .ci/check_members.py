"""Fails if a library's class has a public member that its model does not list."""

from __future__ import annotations

import fnmatch
import importlib
import sys
from pathlib import Path

import tomllib

# For the first base of each list, the modules that have its classes, and how their names end.
CLASSES = {
    "django.db.Model": ("django.db.models", "Model"),
    "django.db.QuerySet": ("django.db.models", "QuerySet Manager"),
    "django.views.*View": ("django.views.generic", "View"),
    "django.test.*TestCase": ("django.test", "TestCase"),
    "django.forms.Form": ("django.forms", "Form"),
    "pydantic.BaseModel": ("pydantic.main", "BaseModel"),
    "sqlalchemy.DeclarativeBase": ("sqlalchemy.orm", "DeclarativeBase"),
}


def members(base: str) -> set[str]:
    module, endings = CLASSES[base]
    found = vars(importlib.import_module(module)).items()
    classes = [it for name, it in found if name.endswith(tuple(endings.split()))]
    return {name for it in classes for name in dir(it) if not name.startswith("_")}


def unlisted(model: Path) -> list[str]:
    classes = tomllib.loads(model.read_text(encoding="utf-8")).get("class", [])
    lists = {it["base"].split()[0]: it["members"].split() for it in classes if "members" in it}
    return [
        f"{model.name} does not list `{name}` for {base}"
        for base, listed in lists.items()
        for name in sorted(members(base))
        if not any(fnmatch.fnmatchcase(name, word) for word in listed)
    ]


if __name__ == "__main__":
    faults = [it for model in Path(sys.argv[1]).glob("*.toml") for it in unlisted(model)]
    sys.exit("\n".join(faults) or None)
