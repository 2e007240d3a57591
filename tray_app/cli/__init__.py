"""The command line: a module per command, imported late."""

import gc

# Loading a command makes many objects and no garbage, and at the usual threshold is a tenth slower.
gc.set_threshold(50_000)
