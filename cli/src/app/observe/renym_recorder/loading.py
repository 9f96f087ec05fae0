"""Gets the instrumented code to run in place of a file's own, and keeps it out of bytecode caches."""

from __future__ import annotations

import ast
import builtins
import sys
from builtins import open, setattr, vars
from importlib.machinery import SourceFileLoader
from os import environ, pathsep
from types import CodeType
from typing import Any

from .rewriting import CALLS, PROBES, calls, instrument
from .run import FOLDER, place


def compiled(file: str) -> CodeType:
    with open(file, "rb") as stream:
        source = stream.read()
    try:
        tree = instrument(ast.parse(source, file), place(file))
        return compile(tree, file, "exec", dont_inherit=True)
    except RecursionError:
        # Python takes deeper code as text than as a tree. Its sites then count as never run.
        return compile(source, file, "exec", dont_inherit=True)


def patch_pytest(module: dict[str, Any]) -> None:
    """pytest compiles tests itself, and keeps its own bytecode."""
    rewrite, read, store = (module[it] for it in ("rewrite_asserts", "_read_pyc", "_write_pyc"))

    def rewrite_asserts(tree: ast.Module, source: bytes, *more: Any, **options: Any) -> None:
        path = place(str(more[0])) if more else ""
        rewrite(instrument(tree, path) if path in PROBES else tree, source, *more, **options)

    def read_pyc(file: object, *more: object) -> object:
        return None if place(str(file)) in PROBES else read(file, *more)

    def write_pyc(state: object, code: CodeType, *more: object) -> object:
        return place(code.co_filename) in PROBES or store(state, code, *more)

    module.update(rewrite_asserts=rewrite_asserts, _read_pyc=read_pyc, _write_pyc=write_pyc)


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


def run_script(event: str, arguments: tuple[Any, ...]) -> None:
    """No loader sees a script, so this runs it and ends the process before Python can."""
    if event == "cpython.run_file":
        main, file = vars(sys.modules["__main__"]), arguments[0]
        main.update(__file__=file, __cached__=None, __loader__=SourceFileLoader("__main__", file))
        exec(compiled(file), main)
        raise SystemExit


def watch_loading() -> None:
    plain = SourceFileLoader.get_code
    patches = {"_pytest.assertion.rewrite": patch_pytest, "subprocess": patch_subprocess}

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        is_plain = type(loader).source_to_code is SourceFileLoader.source_to_code
        if is_plain and place(file := str(loader.get_filename(name))) in PROBES:
            return compiled(file)
        code = plain(loader, name)
        if not code or name not in patches:
            return code

        def run_and_patch(namespace: dict[str, Any]) -> None:
            exec(code, namespace)
            patches[name](namespace)

        calls.append(run_and_patch)
        return compile(f"{CALLS}[{len(calls) - 1}](globals())", __file__, "exec", dont_inherit=True)

    setattr(builtins, CALLS, calls)
    setattr(SourceFileLoader, "get_code", get_code)
    if "subprocess" in sys.modules:
        patch_subprocess(vars(sys.modules["subprocess"]))
    if place(sys.argv[0]) in PROBES:
        # Without this, no debugger or coverage tool would see the script.
        vars(run_script)["__cantrace__"] = True
        sys.addaudithook(run_script)
