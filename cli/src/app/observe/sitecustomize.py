"""Python imports this as it starts. It starts the recorder, and then gives way."""

import sys
from os.path import dirname

import renym_recorder

renym_recorder.start()

sys.path[:] = [it for it in sys.path if it != dirname(__file__)]
for name in [it for it in sys.modules if it.startswith("renym_recorder")] + [__name__]:
    del sys.modules[name]
# The environment may have one of its own. `site` expects the error if it has none.
__import__(__name__)
