"""The file through which the running tray tells `warmtray doctor` whether its icon is on screen."""

import os
from contextlib import suppress

from msgspec import Struct

from tray_app import __version__
from tray_app.storage.names import TRAY_ICON
from tray_app.storage.paths import Paths
from tray_app.storage.state_file import StateFile


class IconReport(Struct, frozen=True):
    """What the tray last knew. The file outlives its tray, so it counts only while `pid` is the running one."""

    pid: int = 0
    release: str = ""
    is_on_screen: bool = False
    problem: str | None = None  # why not; None while the tray is still finding out


class IconReporter:
    """The tray's end of the file. It writes only when there is news."""

    def __init__(self, paths: Paths) -> None:
        self._file = StateFile(paths.state(TRAY_ICON), IconReport)
        self._reported: IconReport | None = None
        self.is_first_start = not os.path.exists(self._file.path)

    def report(self, problem: str | None, *, had_host: bool) -> None:
        report = IconReport(os.getpid(), __version__, is_on_screen=had_host and not problem, problem=problem)
        if report != self._reported:
            self._reported = report
            with suppress(OSError):  # `doctor` names a disk that refuses
                self._file.save(report)  # the tray's own lock keeps other writers out


def read_icon_report(paths: Paths, tray_pid: int) -> IconReport | None:
    report = StateFile(paths.state(TRAY_ICON), IconReport).value
    return report if report.pid == tray_pid else None
