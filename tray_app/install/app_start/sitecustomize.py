"""Runs the tray when macOS opens warmtray.app, as it does from Finder or for a click on an old notification.

The app's program is a copy of Python, and macOS gives it no arguments. But the app puts this folder on PYTHONPATH,
and Python imports a module of this name as it starts.
"""

import os
import sys


def _run_tray() -> None:
    from tray_app.cli.main import main

    try:
        main()
    except SystemExit as end:  # Python would take it for a failure to start
        os._exit(1 if end.code else 0)


os.environ.pop("PYTHONPATH", None)  # so that the programs which the tray starts do not come here
if len(sys.orig_argv) == 1:
    _run_tray()
