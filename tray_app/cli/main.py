"""Sets the process up, and then runs the `warmtray` command."""

import atexit
import gc
import io
import os
import sys
lazy from typing import TextIO

from tray_app.host.lazy_imports import import_lazily
lazy from tray_app.cli.root import warmtray


def main() -> None:
    import_lazily()
    # A command makes many objects and little garbage, above all while it imports.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # spares the last collection
    sys.stdout = _as_utf8(sys.stdout)
    sys.stderr = _as_utf8(sys.stderr)
    warmtray(prog_name="warmtray", windows_expand_args=False)


def _as_utf8(stream: TextIO | None) -> TextIO:
    if stream is None:  # Windows, with no console
        return open(os.devnull, "w", encoding="utf-8")
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="replace")
    return stream
