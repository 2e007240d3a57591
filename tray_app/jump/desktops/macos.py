"""Brings a macOS app to the front. Picking one of its windows would need the Accessibility permission."""

from tray_app.jump.adapters import Window
from tray_app.jump.calls import output_of
from tray_app.jump.seat import Seat


def windows_of(seat: Seat) -> list[Window]:
    # The outermost bundle is the app. An editor's terminals run under a helper app inside it.
    app, in_bundle, _ = seat.host.exe().partition(".app/Contents/")
    return [Window(id=f"{app}.app", title="", is_whole_app=True)] if in_bundle else []


def raise_window(window: Window) -> bool:
    output_of(["open", "-a", window.id])
    return True
