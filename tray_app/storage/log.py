"""The size-capped log of a long-running command."""

import logging
import os
from logging.handlers import RotatingFileHandler

from tray_app.storage.names import LOG
from tray_app.storage.paths import Paths


def start_log(paths: Paths) -> None:
    handler: logging.Handler = logging.NullHandler()
    try:
        os.makedirs(paths.log(), exist_ok=True)
        handler = RotatingFileHandler(paths.log(LOG), "a", 2**18, 1, "utf-8", delay=True)
    except OSError:
        pass
    logging.raiseExceptions = False  # a full disk
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
