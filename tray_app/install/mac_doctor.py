"""`doctor`'s checks of the Mac app, and of the notifications that only the app may ask about."""

from collections.abc import Iterator

import msgspec

from tray_app.install import app_bundle, app_probe
from tray_app.notify.diagnosis import diagnose_notifications
from tray_app.notify.macos import ScriptNotifier
from tray_app.notify.notifier import SUBJECT
from tray_app.present.findings import Finding

_INSTALL = "Run `warmtray install`."


def diagnose_app(tray_pid: int | None) -> Iterator[Finding]:
    if problem := app_bundle.problem():
        yield Finding("App", f"{app_bundle.location()}: {problem}", _INSTALL, optional=not app_bundle.exists())
        yield from diagnose_notifications(ScriptNotifier())
        return
    yield Finding("App", f"{app_bundle.location()} has a valid ad-hoc signature, and starts")
    if tray_pid and not app_bundle.runs_in_it(tray_pid):
        yield Finding("App", "the tray was started outside it, and notifies through osascript", _INSTALL)
    try:
        yield from msgspec.json.decode(app_bundle.ask(app_probe.NOTIFICATIONS), type=list[Finding])
    except (app_bundle.AppProblem, msgspec.DecodeError) as error:
        yield Finding(SUBJECT, f"the app could not be asked: {error}", "Run `warmtray doctor` at the Mac's own screen.")
