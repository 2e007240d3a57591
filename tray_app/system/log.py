"""The size-capped log of a long-running command."""

import logging
import os
from logging.handlers import RotatingFileHandler

from tray_app.system.names import LOG
from tray_app.system.places import Places


def start_log(places: Places) -> None:
    handler: logging.Handler = logging.NullHandler()
    try:
        os.makedirs(places.log(), exist_ok=True)
        handler = RotatingFileHandler(places.log(LOG), "a", 2**18, 1, "utf-8", delay=True)
    except OSError:
        pass
    logging.raiseExceptions = False  # a full disk
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
