"""Starts the size-capped log of a long-running command."""

import logging
import os
from logging.handlers import RotatingFileHandler

from tray_app.storage.names import LOG
from tray_app.storage.paths import Paths

_MOST_BYTES_IN_A_FILE = 256 * 1024


def start_log(paths: Paths) -> None:
    logging.raiseExceptions = False  # or a full disk would print a traceback for each line
    logging.basicConfig(handlers=[_handler(paths)], format="%(asctime)s %(levelname)s %(message)s")


def _handler(paths: Paths) -> logging.Handler:
    try:
        os.makedirs(paths.log(), exist_ok=True)
    except OSError:
        return logging.NullHandler()
    return RotatingFileHandler(
        paths.log(LOG), maxBytes=_MOST_BYTES_IN_A_FILE, backupCount=1, encoding="utf-8", delay=True
    )
