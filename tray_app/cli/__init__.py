"""The command line: a module for each command, which `subcommands.py` lists."""

import atexit
import gc

# A command makes many objects and little garbage, above all while it imports, so this comes before any import.
# Looking for garbage less often saves 4% of the work of `status --json`, and not looking at exit saves 7%.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
