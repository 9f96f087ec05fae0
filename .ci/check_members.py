"""Fails if a library's class has a public member that its model does not list."""

import fnmatch
import pkgutil
import sys
import tomllib
from pathlib import Path

# A model may leave out the middle of a path, so the class that it means is named here.
CLASSES = {
    "django": "django.db.models.Model",
    "pydantic": "pydantic.BaseModel",
    "sqlalchemy": "sqlalchemy.orm.DeclarativeBase",
}


def unlisted(model: Path) -> list[str]:
    classes = tomllib.loads(model.read_text(encoding="utf-8")).get("class", [])
    lists = [it["members"].split() for it in classes if "members" in it]
    return [
        f"{model.name} does not list `{name}`"
        for listed in lists
        for name in dir(pkgutil.resolve_name(CLASSES[model.stem]))
        if not name.startswith("_")
        and not any(fnmatch.fnmatchcase(name, word) for word in listed)
    ]


if __name__ == "__main__":
    faults = [it for model in Path(sys.argv[1]).glob("*.toml") for it in unlisted(model)]
    sys.exit("\n".join(faults) or None)
