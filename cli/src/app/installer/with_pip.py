"""Lists, downloads and installs releases with pip's own settings. The task is JSON on stdin.

pip's commands hide withdrawn releases, and `pip download` runs a source distribution's build. So
this uses the finder and the session behind that command, which are the same from pip 22.3 on.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import logging
import os
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MAX_DOWNLOAD = 2 << 30
SUFFIXES = (".whl", ".tar.gz", ".tgz", ".zip")


def internal(name: str) -> Any:
    return importlib.import_module("pip._internal." + name)


class Failures(logging.Handler):
    """The pages that this thread could not get. pip only logs them, and goes on as if empty."""

    def __init__(self) -> None:
        super().__init__()
        self.by_thread: dict[int, str] = {}

    def emit(self, record: logging.LogRecord) -> None:
        said = record.getMessage()
        # An index answers with either of these for a project that it does not have.
        is_absent = said.split(": ", 1)[-1].startswith(("403 ", "404 "))
        if said.startswith("Could not fetch URL") and not is_absent:
            self.by_thread[threading.get_ident()] = said.replace(" - skipping", "")


class Index:
    def __init__(self, command: Any, python_version: str | None) -> None:
        target = ["--python-version", python_version] if python_version else []
        series = "".join((python_version or "").split(".")[:2])
        if series and series != "{}{}".format(*sys.version_info):
            target += ["--abi", "cp" + series]
        options, _ = command.parse_args(["--no-input", *target])
        if options.no_index and not options.find_links:
            sys.exit("pip's settings turn the index off, and name no folder of packages")
        self.session = command.get_default_session(options)
        python = internal("cli.cmdoptions").make_target_python(options)
        self.finder = command._build_package_finder(options, self.session, target_python=python)
        self.failures = Failures()
        logger = logging.getLogger("pip._internal.index.collector")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(self.failures)

    def links(self, name: str) -> dict[str, Any]:
        """For each version, the file that is best to read."""
        found = self.finder.find_all_candidates(name)
        readable = [it for it in found if it.link.filename.lower().endswith(SUFFIXES)]
        readable.sort(key=lambda it: (not it.link.is_yanked, it.link.is_wheel, it.link.filename))
        return {str(it.version): it.link for it in readable}

    def listing(self, name: str) -> dict[str, Any]:
        releases = [
            {
                "version": version,
                "withdrawn": link.yanked_reason,
                "file": identity(link),
                "is_checked": link.is_file or bool(link.hash),
            }
            for version, link in self.links(name).items()
        ]
        failure = self.failures.by_thread.pop(threading.get_ident(), None)
        return {"releases": releases, "failure": failure}

    def download(self, name: str, file: str, folder: str) -> str:
        link = next((it for it in self.links(name).values() if identity(it) == file), None)
        if link is None:
            sys.exit("the index no longer offers that file")
        path = os.path.join(
            folder, "release" + next(filter(link.filename.lower().endswith, SUFFIXES))
        )
        digest = hashlib.new(link.hash_name or "sha256")
        headers = {"Accept-Encoding": "identity"}
        response = self.session.get(link.url_without_fragment, headers=headers, stream=True)
        if response.status_code != 200:
            sys.exit(f"the index answers {response.status_code} for {link.filename}")
        with open(path, "wb") as out:
            for chunk in internal("network.utils").response_chunks(response):
                digest.update(chunk)
                out.write(chunk)
                if out.tell() > MAX_DOWNLOAD:
                    sys.exit(f"{link.filename} is larger than the limit of 2 GiB")
        if link.hash and digest.hexdigest() != link.hash.lower():
            sys.exit(
                f"{link.filename} has the {digest.name} hash {digest.hexdigest()}, "
                f"and the index gives {link.hash}"
            )
        return path


def identity(link: Any) -> str:
    if link.is_file and not link.hash and os.path.exists(link.file_path):
        status = os.stat(link.file_path)
        return f"{link.file_path} {status.st_size} {status.st_mtime_ns}"
    return f"{link.filename} {link.hash or link.netloc.rpartition('@')[2]}"


def install(task: dict[str, Any]) -> int:
    # pip starts again in the other environment, and would miss the settings in this one.
    for name in ("pip.conf", "pip.ini"):
        if os.path.isfile(os.path.join(sys.prefix, name)):
            shutil.copy(os.path.join(sys.prefix, name), task["environment"])
    # These would send the packages elsewhere, or make others look installed.
    for name in ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PYTHONPATH"):
        os.environ.pop(name, None)
    flags = ["--no-input", "--no-user", "--no-compile", "--disable-pip-version-check"]
    # pip explains a conflict on its standard output.
    os.dup2(2, 1)
    arguments = ["--python", task["python"], "install", *flags, *task["arguments"]]
    return int(internal("cli.main").main(arguments))


def main() -> int:
    task = json.load(sys.stdin)
    version = importlib.import_module("pip").__version__
    if [int(part) for part in version.split(".")[:2] if part.isdigit()] < [22, 3]:
        sys.exit(f"pip {version} is too old; renym needs 22.3 or later")
    if task["task"] == "install":
        return install(task)
    command = internal("commands").create_command("download")
    with command.main_context():
        index = Index(command, task["python_version"])
        if task["task"] == "download":
            json.dump(index.download(task["name"], task["file"], task["folder"]), sys.stdout)
        else:
            with ThreadPoolExecutor(8) as pool:
                json.dump(list(pool.map(index.listing, task["names"])), sys.stdout)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error}")
