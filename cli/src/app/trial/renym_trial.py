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


def enter() -> None:
    global depth
    depth += 1
    os.environ.pop(VARIABLE, None)


def leave() -> None:
    global depth
    depth -= 1
    if PATH and depth == 0:
        os.environ[VARIABLE] = PATH


def note(test: str, outcome: str, message: str = "") -> None:
    if LOG is not None and depth <= 1:
        first = message.strip().partition("\n")[0][:300]
        line = dumps({"test": test, "outcome": outcome, "message": first}, ensure_ascii=False)
        write(LOG, line.encode("utf-8", "replace") + b"\n")


def pytest_runtest_logstart() -> None:
    enter()


def pytest_runtest_logfinish() -> None:
    leave()


def pytest_runtest_logreport(report: Any) -> None:
    if report.failed:
        note(
            report.nodeid,
            "failed",
            getattr(getattr(report.longrepr, "reprcrash", ""), "message", ""),
        )
    elif report.skipped:
        note(report.nodeid, "skipped")
    elif report.passed and report.when == "call":
        note(report.nodeid, "passed")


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
