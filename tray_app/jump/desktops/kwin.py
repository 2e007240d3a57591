"""Lists and raises windows on KDE's Wayland desktop, with a KWin script that is loaded for one run."""

import os
from pathlib import Path
lazy from tempfile import TemporaryDirectory

import msgspec
lazy from jeepney import MatchRule, new_method_return

from tray_app.jump.adapters import Window
from tray_app.jump.calls import ANSWER_SECONDS, BusObject, open_bus, wait_for
from tray_app.jump.seat import Seat

# `request` is defined in front of this. Plasma 5 says "client" where Plasma 6 says "window".
SCRIPT = """
const isPlasma6 = typeof workspace.windowList === "function";
const active = isPlasma6 ? "activeWindow" : "activeClient";
const all = isPlasma6 ? workspace.windowList() : workspace.clientList();
const found = [];
for (let index = 0; index < all.length; index++) {
    const each = all[index];
    const id = String(each.internalId);
    if (id === request.raise) {
        each.minimized = false;
        workspace[active] = each;
    }
    if (each.normalWindow) {
        found.push({id: id, pid: each.pid, title: each.caption, active: each.active});
    }
}
callDBus(request.replyTo, "/", "warmtray.Jump", "Windows", JSON.stringify(found));
"""


class _Listed(msgspec.Struct):
    id: str
    pid: int
    title: str
    active: bool


def windows_of(seat: Seat) -> list[Window]:
    if "WAYLAND_DISPLAY" not in os.environ:
        return []
    pids = seat.host_pids()
    return [Window(id=listed.id, title=listed.title) for listed in _run_script(raise_id=None) if listed.pid in pids]


def raise_window(window: Window) -> bool:
    def is_active() -> bool:
        return any(listed.active and listed.id == window.id for listed in _run_script(raise_id=None))

    _run_script(raise_id=window.id)
    return wait_for(is_active)  # an X11 window gets the keyboard only after the script has ended


def _run_script(raise_id: str | None) -> list[_Listed]:
    with open_bus() as bus, TemporaryDirectory(prefix="warmtray-", dir=os.environ.get("XDG_RUNTIME_DIR")) as folder:
        request = msgspec.json.encode({"replyTo": bus.unique_name, "raise": raise_id}).decode()
        script = Path(folder, "jump.js")
        script.write_text(f"const request = {request};{SCRIPT}", encoding="utf-8")
        name = script.parent.name
        scripting = BusObject(bus, "org.kde.KWin", "/Scripting", "org.kde.kwin.Scripting")
        with bus.filter(MatchRule(type="method_call", interface="warmtray.Jump")) as calls:
            scripting.call("loadScript", "ss", [str(script), name])
            try:
                scripting.call("start")
                call = bus.recv_until_filtered(calls, timeout=ANSWER_SECONDS)
                bus.send(new_method_return(call))
            finally:
                scripting.call("unloadScript", "s", [name])
    return msgspec.json.decode(call.body[0], type=list[_Listed])
