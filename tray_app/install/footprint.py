"""Records what an install creates, and clears our files away again."""

import glob
import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

from tray_app.claude.layout import MOD_PREFIX, STATUS_LINE_PREFIX, STATUS_TEXT_PREFIX, TIMER_PREFIX
from tray_app.files.atomic import remove_scratch, try_to_remove, write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.install import autostart
from tray_app.storage import names
from tray_app.storage.config_location import own_config_path, sharing_mark
from tray_app.storage.paths import Paths, Receipt
from tray_app.storage.tray_lock import running_tray_pid

# Each by name, since $WARMTRAY_HOME may hold other things too.
_USER_STORES = (names.MUTES, names.HOLDS, names.LEDGER)
_WORKING_STORES = (names.RECEIPT, names.SENT_ALERTS, names.TODAY)
_USER_DATA = (*_USER_STORES, *(f"{name}.unreadable" for name in _USER_STORES), names.DAILY_LOG)
_WORKING_FILES = (*(f"{name}*" for name in _WORKING_STORES), *(f"{name}.lock" for name in _USER_STORES))
_CACHE_AND_LOGS = (names.INDEX.format("?" * 8) + "*", names.REPORT, names.LOG + "*")


def sharing_order(claude_dirs: Iterable[str]) -> tuple[str, ...]:
    """The first one's config is shared, so one that has a config goes before those that have none."""
    return tuple(sorted(dict.fromkeys(claude_dirs), key=lambda folder: not os.path.exists(own_config_path(folder))))


def record_install(paths: Paths, claude_dirs: Collection[str], other_folders: Iterable[str]) -> None:
    """Call it before anything is written."""
    folders = [paths.state(), paths.cache(), paths.log(), *other_folders]
    missing = []
    for path in (*folders, *(os.path.join(folder, "state") for folder in claude_dirs), paths.config):
        while os.path.isabs(path) and not os.path.lexists(path) and path != os.path.dirname(path):
            missing.append(path)
            path = os.path.dirname(path)
    (record := paths.receipt()).update(
        lambda old: Receipt(sharing_order((*old.claude_dirs, *claude_dirs)), tuple(sorted({*old.created, *missing})))
    )
    first, *further = record.value.claude_dirs
    try_to_remove(sharing_mark(first))
    for folder in further:
        if folder in claude_dirs or os.path.isdir(folder):
            write_atomic(sharing_mark(folder), os.fsencode(own_config_path(first)))


def stop_tray(paths: Paths) -> None:
    if pid := running_tray_pid(paths):
        with suppress(psutil.Error):
            tray = psutil.Process(pid)
            # The id may be a dead tray's, if the lock's holder is only asking, or one from a container.
            if _is_ours(tray):
                # Its audit would go on, and write files. A browser that it has opened stays.
                ours = [tray, *filter(_is_ours, tray.children(recursive=True))]
                for process in ours:
                    with suppress(psutil.Error):
                        process.terminate()
                psutil.wait_procs(ours, 5)


def _is_ours(process: psutil.Process) -> bool:
    try:
        return not {"warmtray", "warmtray.exe", "tray_app"}.isdisjoint(map(os.path.basename, process.cmdline()))
    except psutil.Error:
        return False


def remove_files(paths: Paths, claude_dirs: Iterable[str], *, purge: bool) -> list[str]:
    """Returns the user's own data, which stays unless `purge`."""
    created = paths.receipt().value.created
    data = [paths.state(name) for name in _USER_DATA]
    scratch_folders = [paths.state(), paths.cache(), os.path.dirname(autostart.location())]
    for folder in claude_dirs:
        state = os.path.join(folder, "state")
        # Another tool's timer files are not ours to delete.
        timers = _matching(state, [TIMER_PREFIX + "*"])
        _remove(path for path in timers if load_object(path).keys() & {"pid_domain", "proxy_pid"})
        for path in _matching(state, [STATUS_TEXT_PREFIX + "*"]):
            _remove([path.replace(STATUS_TEXT_PREFIX, STATUS_LINE_PREFIX), path])  # last, as it shows whose both are
        _remove([sharing_mark(folder), *_matching(state, [MOD_PREFIX + "*"])])
        config = own_config_path(folder)
        if config in created and load_object(config) == {"cold_send": "confirm"}:
            _remove([config])
        data.append(config)
        scratch_folders += [folder, state]
    _remove(_matching(paths.state(), (*_WORKING_FILES, names.TRAY_PID, names.TRAY_LOCK)))
    for folder in scratch_folders:
        remove_scratch(folder, 0)
    _remove(path for folder in (paths.cache(), paths.log()) for path in _matching(folder, _CACHE_AND_LOGS))
    if purge:
        _remove(data)
        shutil.rmtree(paths.log(names.PROXY_LOGS), ignore_errors=True)
    for folder in sorted({*created, paths.state(), paths.cache(), paths.log()}, reverse=True):
        with suppress(OSError):
            os.rmdir(folder)
    return [path for path in (*data, paths.log(names.PROXY_LOGS)) if os.path.exists(path)]


def _matching(folder: str, patterns: Iterable[str]) -> list[str]:
    return [path for pattern in patterns for path in glob.glob(os.path.join(glob.escape(folder), pattern))]


def _remove(paths: Iterable[str]) -> None:
    for path in paths:
        try_to_remove(path)
