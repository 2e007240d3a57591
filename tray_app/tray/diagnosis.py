"""Says whether there is a place for the icon, and whether the icon is in it, for `warmtray doctor`."""

import sys

from tray_app import __version__
from tray_app.host import dbus
from tray_app.present.findings import Finding
from tray_app.tray.icon_report import IconReport

_SUBJECT = "Tray host"


def diagnose_tray() -> list[Finding]:
    if sys.platform == "win32":
        return [Finding(_SUBJECT, "the taskbar; Windows hides new icons under ^ until you drag them out")]
    if sys.platform == "darwin":
        return [Finding(_SUBJECT, "the menu bar")]
    names = dbus.service_names()
    if names is None:
        findings = [Finding(_SUBJECT, dbus.NO_BUS, dbus.NO_BUS_ADVICE)]
        if dbus.is_gnome():
            findings.append(Finding(_SUBJECT, "unknown", dbus.no_tray_host(), optional=True))
        return findings
    if dbus.TRAY_WATCHER not in names or dbus.watcher_has_no_host():
        return [Finding(_SUBJECT, "none", dbus.no_tray_host())]
    return [Finding(_SUBJECT, "found")]


def diagnose_icon(report: IconReport | None) -> Finding:
    """What the running tray says of its own icon."""
    if report is None or report.release != __version__:
        text = "unknown; the tray is still starting, or is from another release"
        return Finding("Icon", text, "If this lasts, quit the tray and run `warmtray`.", optional=True)
    if report.problem:
        return Finding("Icon", "not on screen", report.problem)
    if not report.is_on_screen:
        return Finding("Icon", "the tray is still finding out", "Run `warmtray doctor` again.", optional=True)
    return Finding("Icon", "on screen, or under the taskbar's ^" if sys.platform == "win32" else "on screen")
