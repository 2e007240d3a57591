"""Says whether there is a place for the icon, for `warmtray doctor`."""

import sys

from tray_app.host import dbus
from tray_app.present.findings import Finding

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
