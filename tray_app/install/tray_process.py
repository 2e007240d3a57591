"""Stops the running tray, and no other program."""

import os
import sys
from contextlib import suppress

import psutil

import tray_app
from tray_app.audit import background
from tray_app.install.xdg_folders import former_paths
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import running_tray_pid

_OUR_PROGRAMS = frozenset(("warmtray", "warmtray.exe", tray_app.__name__, background.__name__))
_PATIENCE_SECONDS = 5


def stop_tray(paths: Paths) -> None:
    _stop(running_tray_pid(paths))
    if former := former_paths(paths):
        _stop(running_tray_pid(former))


def _stop(pid: int | None) -> None:
    if pid is None:
        return
    with suppress(psutil.Error):
        tray = psutil.Process(pid)
        # The id may be a dead tray's that another program has inherited, or one from a container.
        if _is_ours(tray):
            # The tray's audit would go on writing files, so it is stopped too. A browser that the tray opened stays.
            our_children = [child for child in tray.children(recursive=True) if _is_ours(child)]
            _ask_to_close(tray)
            _terminate([tray, *our_children])


def _ask_to_close(tray: psutil.Process) -> None:
    """On Windows `terminate` kills at once, which leaves the icon and the notifications behind."""
    if sys.platform == "win32":
        from tray_app.jump.desktops import win32_api

        if win32_api.close_windows_of(tray.pid, class_prefix="warmtray"):
            psutil.wait_procs([tray], timeout=_PATIENCE_SECONDS)


def _terminate(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    psutil.wait_procs(processes, timeout=_PATIENCE_SECONDS)


def _is_ours(process: psutil.Process) -> bool:
    try:
        arguments = process.cmdline()
    except psutil.Error:
        return False
    return any(os.path.basename(argument) in _OUR_PROGRAMS for argument in arguments)
