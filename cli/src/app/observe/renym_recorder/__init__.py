"""Records what the sites of a rename meet while a program runs, and who else looks the name up.

It needs Python 3.9 and nothing else. It reads `probes.json` from the folder above, and appends to
a log there. `engine/src/observation.rs` defines both formats.
"""

from .hooks import watch_builtins, watch_imports
from .loading import watch_loading
from .run import write
from .watch import BY_NAME, WATCHES


def start() -> None:
    watch_loading()
    if BY_NAME:
        watch_builtins()
    if any(it.modules for it in WATCHES):
        watch_imports()
    write(loaded="")
