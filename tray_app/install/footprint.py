"""Records what an install creates, and clears our files away again."""

import glob
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

import psutil

from tray_app.exchange.paths import STATUS_LINE_PREFIX, STATUS_TEXT_PREFIX, TIMER_PREFIX, config_path
from tray_app.exchange.timer import load_object
from tray_app.system.instance import running_tray_pid
from tray_app.system.places import RECEIPT, Places, Receipt
from tray_app.system.store import Store

_USER_DATA = ("mutes.json", "holds.json", "warming.json", "daily.jsonl")
_WORKING_FILES = (RECEIPT, "sent-alerts.json", "today.json", "tray.pid", "*.lock", ".*.tmp")
_CACHE_AND_LOGS = ("index*.sqlite*", "report.html", "warmtray.log*")


def receipt(places: Places) -> Store[Receipt]:
    return Store(places.state(RECEIPT), Receipt)


def record_install(places: Places, claude_dirs: Iterable[str], other_folders: Iterable[str]) -> None:
    """Call it before anything is written."""
    folders = [places.state(), places.cache(), places.log(), *other_folders]
    missing = []
    for path in (*folders, *(os.path.join(folder, "state") for folder in claude_dirs), places.config):
        while os.path.isabs(path) and not os.path.lexists(path) and path != os.path.dirname(path):
            missing.append(path)
            path = os.path.dirname(path)
    receipt(places).update(
        lambda old: Receipt(
            tuple(dict.fromkeys((*old.claude_dirs, *claude_dirs))), tuple(sorted({*old.created, *missing}))
        )
    )


def stop_tray(places: Places) -> None:
    if pid := running_tray_pid(places):
        with suppress(psutil.Error):
            tray = psutil.Process(pid)
            tray.terminate()
            tray.wait(5)


def remove_files(places: Places, claude_dirs: Iterable[str], *, purge: bool) -> list[str]:
    """Returns the user's own data, which stays unless `purge`."""
    created = receipt(places).value.created
    data = [places.state(name) for name in _USER_DATA]
    for folder in claude_dirs:
        state = os.path.join(folder, "state")
        # Another tool's timer files are not ours to delete.
        _remove(path for path in _matching(state, [TIMER_PREFIX + "*"]) if "pid_domain" in load_object(path))
        for path in _matching(state, [STATUS_TEXT_PREFIX + "*"]):
            _remove([path, path.replace(STATUS_TEXT_PREFIX, STATUS_LINE_PREFIX)])
        config = config_path(folder)
        if config in created and load_object(config) == {"cold_send": "confirm"}:
            _remove([config])
        data.append(config)
    _remove(_matching(places.state(), _WORKING_FILES))
    _remove(path for folder in (places.cache(), places.log()) for path in _matching(folder, _CACHE_AND_LOGS))
    if purge:
        _remove(data)
        shutil.rmtree(places.log("proxy"), ignore_errors=True)
    for folder in sorted({*created, places.state(), places.cache(), places.log()}, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
    return [path for path in (*data, places.log("proxy")) if os.path.exists(path)]


def _matching(folder: str, patterns: Iterable[str]) -> list[str]:
    return [path for pattern in patterns for path in glob.glob(os.path.join(glob.escape(folder), pattern))]


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)
