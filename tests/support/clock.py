"""A wall clock for other processes."""

import json
import os

from tray_app.files.atomic import write_atomic


class Clock:
    """Moves the wall clock of the programs that get `env`. Their timers run on, as in a sleep or a correction."""

    def __init__(self, folder):
        self._offset, self.env = folder / "offset", {"PYTHONPATH": str(folder)}
        self.set(0)
        (folder / "sitecustomize.py").write_text(
            "import json, os, pathlib, time\n"
            "def now(real=time.time):\n"
            f"    seconds, path = json.loads(pathlib.Path({str(self._offset)!r}).read_text())\n"
            "    return real() + seconds * os.path.exists(path)\n"
            "time.time = now\n"
        )

    def set(self, seconds_ahead, once_there_is=os.curdir):
        write_atomic(str(self._offset), json.dumps([seconds_ahead, once_there_is]).encode())
