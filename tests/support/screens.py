"""Private screens to jump on, and a stand-in for a session that keeps what is typed at it.

A screen's variables go only to the programs started on it. The test itself has no display, like a command
typed over SSH.
"""

import json
import os
import subprocess
import time
from pathlib import Path

from jeepney import DBusAddress, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from tests.support.desktop import BUS
from tests.support.tools import require, run, until
from tray_app.jump.go import go_to

NOBODY = 65534
TITLE = "fix login"


class Session:
    """`command` runs it in a terminal. Every one has the same title, as real sessions can."""

    def __init__(self, folder, name):
        self._pid_file = folder / f"{name}.pid"
        self._typed_file = folder / f"{name}.typed"
        program = folder / f"{name}.sh"
        program.write_text(
            f"printf '\\033]2;* {TITLE}\\007'\n: > {self._typed_file}\necho $$ > {self._pid_file}\n"
            f"exec cat >> {self._typed_file}\n"
        )
        self.command = ["sh", str(program)]

    @property
    def pid(self):
        """Waits for it to start."""
        return int(until(lambda: self._pid_file.exists() and self._pid_file.read_text(), 60))

    def typed(self):
        return self._typed_file.read_text() if self._typed_file.exists() else ""

    def go(self):
        pid = self.pid
        started_at = time.monotonic()
        arrival = go_to(pid, TITLE)
        print(f"jump: {time.monotonic() - started_at:.2f} s, {arrival}")
        return arrival


class Screen:
    """A session bus and a runtime folder. Subclasses add a display, `type_line` and `focused`."""

    def __init__(self, home, spawn):
        require("dbus-daemon")
        self.home = home
        self._spawn = spawn
        self._sessions = []
        self.runtime = home / "run"
        self.runtime.mkdir(mode=0o700)
        self.bus_address = f"unix:path={self.runtime}/bus"
        self.variables = {
            "DBUS_SESSION_BUS_ADDRESS": self.bus_address,
            "DBUS_SYSTEM_BUS_ADDRESS": self.bus_address,
            "GSETTINGS_BACKEND": "keyfile",
            "LIBGL_ALWAYS_SOFTWARE": "1",
            "NO_AT_BRIDGE": "1",
            "SHELL": "/bin/sh",
            "TERM": "xterm",
            "XDG_RUNTIME_DIR": str(self.runtime),
        }
        (self.runtime / "bus.conf").write_text(BUS.format(address=self.bus_address, services=home / "no-services"))
        self.start("dbus-daemon", "--nofork", f"--config-file={self.runtime}/bus.conf")
        until((self.runtime / "bus").exists)

    def start(self, *command, env=None, stdout=subprocess.DEVNULL, **options):
        environment = {**os.environ, **self.variables, **(env or {})}
        return self._spawn(
            *command, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, start_new_session=True, **options
        )

    def run(self, *command, **options):
        return run(*command, env=self.variables, **options).stdout.strip()

    def call(self, service, path, method, *signature_and_arguments):
        interface, _, name = method.rpartition(".")
        message = new_method_call(DBusAddress(path, service, interface), name, *signature_and_arguments)
        return self._send(message)

    def wait_for_service(self, name):
        until(lambda: self._send(message_bus.NameHasOwner(name))[0], 60)

    def _send(self, message):
        with open_dbus_connection(self.bus_address) as bus:
            return unwrap_msg(bus.send_and_get_reply(message, timeout=30))

    def session(self):
        self._sessions.append(Session(self.home, f"session{len(self._sessions)}"))
        return self._sessions[-1]

    def open(self, *command, **options):
        """Starts a program, and waits until a new window has the keyboard."""
        before = self.focused()
        process = self.start(*command, **options)
        until(lambda: self.focused() not in (before, None), 60)
        return process

    def open_session(self, *terminal, **options):
        session = self.session()
        self.open(*terminal, *session.command, **options)
        assert session.pid
        return session

    def cover(self):
        """Gives the keyboard to a session in a new terminal."""
        return self.open_session(*self.TERMINAL)

    def typing_reaches(self):
        """Types a line, and returns the session that read it."""
        before = {session: session.typed() for session in self._sessions}
        self.type_line("here")
        return until(lambda: next((session for session in before if session.typed() != before[session]), None), 15)


class X11Screen(Screen):
    TERMINAL = ("xterm", "-e")

    def __init__(self, home, spawn, manager=("xfwm4", "--compositor=off", "--sm-client-disable")):
        require("Xvfb", "xauth", "xdotool", "xprop", "xterm", manager[0])
        super().__init__(home, spawn)
        self._start_server()
        if manager[0] == "xfwm4":
            self.start(next(Path("/usr/lib").glob("*/xfce4/xfconf/xfconfd")))
            self.wait_for_service("org.xfce.Xfconf")
        self.start(*manager)
        until(lambda: "window id" in self.run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK"), 60)

    def _start_server(self):
        """It asks for a cookie, kept where only XAUTHORITY says, as a display manager's does."""
        cookies = self.runtime / "cookies"
        cookies.touch()
        cookie = os.urandom(16).hex()
        run("xauth", "-f", cookies, "add", ":0", ".", cookie)
        options = ("-displayfd", 1, "-screen", 0, "1000x680x24", "-nolisten", "tcp", "-noreset", "-auth", cookies)
        server = self.start("Xvfb", *options, stdout=subprocess.PIPE)
        display = f":{int(server.stdout.readline())}"
        run("xauth", "-f", cookies, "add", display, ".", cookie)
        self.variables |= {"DISPLAY": display, "XAUTHORITY": str(cookies)}

    def focused(self):
        return self.run("xdotool", "getactivewindow", code=None) or None

    def title_of(self, window):
        return self.run("xdotool", "getwindowname", window)

    def type_line(self, text):
        self.run("xdotool", "type", f"{text}\n")


class SwayScreen(Screen):
    TERMINAL = ("foot",)

    def __init__(self, home, spawn):
        require("sway", "swaymsg", "foot", "wtype")
        super().__init__(home, spawn)
        folder = home / "sway"
        folder.mkdir(mode=0o700)
        (folder / "config").write_text("xwayland disable\n")
        account = {}
        if os.getuid() == 0:  # sway does not run as root
            account = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            home.chmod(0o711)
            os.chown(folder, NOBODY, NOBODY)
        self.variables["SWAYSOCK"] = str(folder / "ipc")
        headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "XDG_RUNTIME_DIR": str(folder)}
        self.start("/usr/bin/sway", "--config", folder / "config", env=headless, **account)
        until(lambda: self.run("swaymsg", "--type", "get_version", code=None), 60)
        self.variables["WAYLAND_DISPLAY"] = str(folder / "wayland-1")
        # A seat with no keyboard gives no window the keyboard, so one stays plugged in.
        self.start("wtype", "-s", 600_000)

    def focused(self):
        nodes = [json.loads(self.run("swaymsg", "--type", "get_tree"))]
        for node in nodes:
            if node["focused"] and node.get("pid"):
                return node["id"]
            nodes += node["nodes"] + node["floating_nodes"]
        return None

    def type_line(self, text):
        self.run("wtype", "-s", 200, f"{text}\n")
