"""The command line: a module for each command, which `subcommands.py` lists."""

import atexit
import gc
import sys

# A command makes many objects and little garbage, above all while it imports, so this comes before any import.
# Looking for garbage less often saves 4% of the work of `status --json`, and not looking at exit saves 7%.
gc.set_threshold(50_000)
atexit.register(gc.freeze)

# msgspec imports typing_extensions if that is installed, and needs it for none of our types. Hiding it saves 3%.
# It is hidden only while msgspec loads, because other libraries do need it.
if "typing_extensions" not in sys.modules:
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    import msgspec  # noqa: F401

    del sys.modules["typing_extensions"]
