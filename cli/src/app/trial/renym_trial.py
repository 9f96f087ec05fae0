"""Notes how each test ends, under pytest or unittest. Every process of a trial imports this.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import unittest
from json import dumps
from os import write
from typing import Any

VARIABLE = "RENYM_TRIAL_LOG"
PATH = os.environ.get(VARIABLE)
# It is opened now, since a test may replace the file system.
LOG = os.open(PATH, os.O_WRONLY | os.O_APPEND | os.O_CREAT) if PATH else None

# What a test itself runs, in this process or another, is no test of the project's.
depth = 0


def prefix_for(folder: str) -> str:
    """One command may run the tests of several folders, whose names can be alike."""
    root = os.path.realpath(os.environ.get("RENYM_TRIAL_ROOT", folder))
    inside = os.path.realpath(folder) + os.sep
    return inside[len(root) + 1 :] if inside.startswith(root + os.sep) else ""


prefix = prefix_for(".")


def enter() -> None:
    global depth
    depth += 1
    os.environ.pop(VARIABLE, None)


def leave() -> None:
    global depth
    depth -= 1
    if PATH and depth == 0:
        os.environ[VARIABLE] = PATH


def note(test: str, outcome: str, message: str = "", part: str | None = None) -> None:
    if LOG is not None and depth <= 1:
        entry = {"test": prefix + test, "outcome": outcome}
        entry["message"] = message.strip().partition("\n")[0][:300]
        if part is not None:
            entry.update(test=f"{prefix}{test}[{part[:300]}]", part_of=prefix + test)
        write(LOG, dumps(entry, ensure_ascii=False).encode("utf-8", "replace") + b"\n")


def pytest_configure(config: Any) -> None:
    global prefix
    if depth == 0:
        prefix = prefix_for(str(getattr(config, "rootpath", None) or config.rootdir))


def pytest_collectreport(report: Any) -> None:
    if depth == 0 and not report.passed:
        note(report.nodeid, report.outcome, str(report.longrepr).strip().rpartition("\nE ")[2])


def pytest_runtest_logstart() -> None:
    enter()


def pytest_runtest_logfinish() -> None:
    leave()


def pytest_runtest_logreport(report: Any) -> None:
    part = report.head_line.partition(" ")[2] if hasattr(report, "context") else None
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", None)
        note(report.nodeid, "failed", getattr(crash, "message", ""), part)
    elif report.skipped or (report.passed and report.when == "call"):
        note(report.nodeid, report.outcome, "", part)


class Watched:
    """Stands before a unittest result, and sees what it is told about one test."""

    def __init__(self, result: Any) -> None:
        vars(self).update(_result=result, _outcome="failed", _message="")

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._result, name, value)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._result, name)
        if not name.startswith("add"):
            return found

        def add(*arguments: Any) -> Any:
            if name == "addSuccess":
                vars(self)["_outcome"] = "passed"
            elif name in ("addSkip", "addExpectedFailure") and not self._message:
                vars(self)["_outcome"] = "skipped"
            elif name in ("addError", "addFailure", "addSubTest") and arguments[-1]:
                kind, error = arguments[-1][:2]
                vars(self).update(_outcome="failed", _message=f"{kind.__name__}: {error}")
            if name == "addSubTest":
                test, part, failure = arguments
                label = part.id()[len(test.id()) :].strip()
                outcome, message = ("failed", self._message) if failure else ("passed", "")
                note(test.id(), outcome, message, label)
            return found(*arguments)

        return add


def run(test: unittest.TestCase, result: Any = None) -> Any:
    if depth > 0 or result is None:
        return plain_run(test, result)
    watched = Watched(result)
    enter()
    try:
        plain_run(test, watched)  # type: ignore[arg-type]
    finally:
        note(test.id(), watched._outcome, watched._message)
        leave()
    return result


plain_run = unittest.TestCase.run
if LOG is not None:
    unittest.TestCase.run = run  # type: ignore[method-assign, assignment]
