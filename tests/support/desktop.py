"""A private desktop: an X server, a session bus, the xfce panel, dunst and a sound server with no hardware."""

import array
import os
import shutil
import subprocess
from pathlib import Path

from jeepney import DBusAddress, Properties, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import DBusErrorResponse, unwrap_msg

from tests.support.tools import run, until
from tray_app.host.dbus import NOTIFICATIONS, TRAY_WATCHER, service_names

PROGRAMS = ("Xvfb", "dbus-daemon", "xfwm4", "xfce4-panel", "dunst", "pulseaudio", "parec", "xdotool", "import")
PANEL = """<channel name="xfce4-panel" version="1.0"><property name="configver" type="int" value="2"/>
<property name="panels" type="array"><value type="int" value="1"/><property name="panel-1" type="empty">
<property name="position" type="string" value="p=6;x=0;y=0"/><property name="position-locked" type="bool" value="true"/>
<property name="length" type="uint" value="100"/><property name="size" type="uint" value="30"/>
<property name="plugin-ids" type="array"><value type="int" value="1"/></property></property></property>
<property name="plugins" type="empty"><property name="plugin-1" type="string" value="systray">
<property name="icon-size" type="int" value="22"/><property name="square-icons" type="bool" value="true"/>
</property></property></channel>"""
BUS = """<busconfig><type>session</type><listen>{address}</listen><servicedir>{services}</servicedir>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
</policy></busconfig>"""
DUNST = """[global]
font=DejaVu Sans 10
markup=full
width=420
offset=10x40
frame_width=1
frame_color="#888888"
show_indicators=no
dmenu=/bin/sh -c 'grep -f ~/button'
[urgency_normal]
background="#2b2e33"
foreground="#ffffff"
"""


class Desktop:
    def __init__(self, home, spawn, setenv):
        self.home, self._spawn = Path(home), spawn
        runtime = self.home / "run"
        runtime.mkdir(mode=0o700)
        self._address, self.bus = f"unix:path={runtime}/bus", None
        variables = {"XDG_RUNTIME_DIR": runtime, "PULSE_SERVER": f"unix:{runtime}/sound", "NO_AT_BRIDGE": 1}
        variables |= dict.fromkeys(("DBUS_SESSION_BUS_ADDRESS", "DBUS_SYSTEM_BUS_ADDRESS"), self._address)
        for name, value in variables.items():
            setenv(name, str(value))
        server = self.start(
            "Xvfb", "-displayfd", 1, "-screen", 0, "1000x680x24", "-nolisten", "tcp", "-noreset", stdout=subprocess.PIPE
        )
        setenv("DISPLAY", f":{int(server.stdout.readline())}")
        (services := runtime / "services").mkdir()
        shutil.copy("/usr/share/dbus-1/services/org.xfce.Xfconf.service", services)
        self._write("run/bus.conf", BUS.format(address=self._address, services=services))
        self._write(".config/xfce4/xfconf/xfce-perchannel-xml/xfce4-panel.xml", PANEL)
        self._write(".config/dunst/dunstrc", DUNST)
        self.start_bus()
        self.start("xfwm4", "--compositor=off", "--sm-client-disable")
        sound = (f"module-native-protocol-unix socket={runtime}/sound", "module-null-sink sink_name=null")
        self.start(
            "pulseaudio",
            "-n",
            "--daemonize=no",
            "--exit-idle-time=-1",
            "--use-pid-file=no",
            "-L",
            sound[0],
            "-L",
            sound[1],
        )
        until(lambda: "window id" in run("xprop", "-root", "_NET_SUPPORTING_WM_CHECK").stdout, 60)
        until(lambda: run("pactl", "info", code=None).returncode == 0, 60)

    def start(self, *command, stdout=subprocess.DEVNULL):
        return self._spawn(*command, stdout=stdout, stderr=subprocess.DEVNULL)

    def start_bus(self):
        self.bus_daemon = self.start("dbus-daemon", "--nofork", f"--config-file={self.home}/run/bus.conf")
        until(service_names)
        self.bus = open_dbus_connection(self._address)
        self.start("dunst")
        until(lambda: NOTIFICATIONS in service_names())

    def start_panel(self):
        self.panel = self.start("xfce4-panel", "--disable-wm-check", "--sm-client-disable")
        until(lambda: TRAY_WATCHER in service_names(), 60)

    def item(self):
        """The bus name of the one icon in the panel, if there is one."""
        try:
            items = self._property(
                TRAY_WATCHER, "/StatusNotifierWatcher", TRAY_WATCHER, "RegisteredStatusNotifierItems"
            )
        except DBusErrorResponse:
            return None
        return items[0].partition("/")[0] if items else None

    def label(self):
        return self._property(self.item(), "/StatusNotifierItem", "org.kde.StatusNotifierItem", "XAyatanaLabel").strip()

    def rows(self):
        """Each label, submenus included, with its id."""
        found, pending = {}, [self._menu("GetLayout", "iias", 0, -1, [])[1]]
        for number, properties, children in pending:
            found.setdefault(properties.get("label", "  ")[1].strip().replace("__", "_"), number)
            pending += [child for _, child in children]
        return found

    def has_row(self, text):
        return any(text in label for label in self.rows())

    def choose(self, text):
        self._menu(
            "Event",
            "isvu",
            next(number for label, number in self.rows().items() if text in label),
            "clicked",
            ("i", 0),
            0,
        )

    def pointer(self, *steps):
        run("xdotool", *steps)

    def notifications(self):
        return int(run("dunstctl", "count", "displayed").stdout)

    def screenshot(self, path):
        run("import", "-window", "root", path)

    def record_sound(self):
        """Returns a function that gives the loudest sample so far, from 0 to 1."""
        path = self.home / "recording.raw"
        with path.open("wb") as file:
            self.start(
                "parec", "-d", "null.monitor", "--latency-msec=20", "--format=s16le", "--channels=1", stdout=file
            )
        until(lambda: os.path.getsize(path))

        def loudest():
            data = path.read_bytes()
            return max(array.array("h", data[: len(data) // 2 * 2])) / 32768

        return loudest

    def _menu(self, method, signature, *body):
        return self._call(
            new_method_call(DBusAddress("/MenuBar", self.item(), "com.canonical.dbusmenu"), method, signature, body)
        )

    def _property(self, owner, path, interface, name):
        return self._call(Properties(DBusAddress(path, owner, interface)).get(name))[0][1]

    def _call(self, message):
        return unwrap_msg(self.bus.send_and_get_reply(message, timeout=10))

    def _write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)
