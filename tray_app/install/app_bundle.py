"""Builds, checks and removes warmtray.app.

macOS gives notifications and a dependable menu-bar item only to a signed bundle. Ours holds a copy of Python, and
reaches our code through variables. Permissions follow its signature, so nothing in it changes with a release.
"""

import hashlib
import os
import plistlib
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import psutil
lazy from PIL import ImageOps

import tray_app
from tray_app.files.atomic import try_to_remove
from tray_app.host import children
from tray_app.host.mac_app import IDENTIFIER, IS_APP_VARIABLE
from tray_app.install import app_probe
from tray_app.storage.paths import chosen_home
lazy from tray_app.tray.icon import IconKind, IconSpec, draw

WITHOUT_IT = "The tray runs without it, and its notifications are plain ones from Script Editor."
_NAME = "warmtray"
_LAUNCH_SERVICES_TOOLS = "/System/Library/Frameworks/CoreServices.framework/Frameworks/LaunchServices.framework/Support"
_PATIENCE_SECONDS = 60
_ICON_PIXELS = 1024
_ICON_MARGIN_PIXELS = 100  # as the system's own icons have


class AppProblem(Exception):
    """Why the app cannot be used. The tray then runs without it."""


def location() -> Path:
    return Path.home() / "Applications" / f"{_NAME}.app"


def exists() -> bool:
    """Whether it is there and ours. Something else of that name is never touched."""
    return _present_info().get("CFBundleIdentifier") == IDENTIFIER


def command(module_name: str = tray_app.__name__) -> list[str]:
    """Runs a module of ours inside the app, given `variables`."""
    _python, *arguments = children.module_command(module_name)
    return [str(_program()), *arguments]


def variables() -> dict[str, str]:
    """What the app needs in its environment."""
    # With the first, the copy of Python takes itself for ours, and so finds our packages.
    needed = {"__PYVENV_LAUNCHER__": _our_python(), IS_APP_VARIABLE: "1"}
    if home := chosen_home():
        needed["WARMTRAY_HOME"] = os.path.abspath(home)
    return needed


def problem() -> str | None:
    """Why the tray cannot run in the app. None if it can."""
    if not exists():
        return "it has not been built"
    if _present_info() != _wanted_info():
        return "it was built for another Python, another copy of warmtray or another WARMTRAY_HOME"
    try:
        _check()
    except AppProblem as error:
        return str(error)
    return None


def runs_in_it(pid: int) -> bool:
    try:
        return os.path.samefile(psutil.Process(pid).exe(), _program())
    except psutil.Error, OSError:
        return False


def build() -> None:
    """Leaves an app that starts, or else none and raises AppProblem."""
    if os.path.lexists(location()) and not exists():
        raise AppProblem("something else has that name")
    try:
        remove()
        _write_files()
        _run("it cannot be signed", ["codesign", "--force", "--sign", "-", str(location())])
        _tell_launch_services("-f")
        _check()
    except (AppProblem, OSError) as error:
        shutil.rmtree(location(), ignore_errors=True)
        raise AppProblem(str(error)) from None


def remove() -> None:
    if exists():
        _tell_launch_services("-u")
        shutil.rmtree(location())


def forget_icon_position() -> None:
    try_to_remove(os.path.expanduser(f"~/Library/Preferences/{IDENTIFIER}.plist"))


def ask(question: str) -> bytes:
    """Runs `app_probe` inside the app."""
    return _run("it does not start", [*command(app_probe.__name__), question])


def run_in_foreground(arguments: Sequence[str]) -> int:
    """Runs `warmtray` in the app, and returns its exit code. Not by exec, after which macOS 26 draws no icon."""
    app = subprocess.Popen([*command(), *arguments], env=os.environ | variables())
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda received, frame: app.send_signal(received))
    return app.wait()


def _check() -> None:
    _run("its signature is not valid", ["codesign", "--verify", "--strict", str(location())])
    ask(app_probe.START)


def _write_files() -> None:
    contents = location() / "Contents"
    (contents / "MacOS").mkdir(parents=True)
    (contents / "Info.plist").write_bytes(plistlib.dumps(_wanted_info()))  # first, since it marks the app as ours
    interpreter = _interpreter().read_bytes()
    _program().write_bytes(interpreter)
    _program().chmod(0o755)
    # Some builds look for their library in ../lib.
    for library in Path(sys.base_prefix, "lib").glob("libpython*.dylib"):
        if os.fsencode(library.name) in interpreter:
            (contents / "lib").mkdir(exist_ok=True)
            shutil.copyfile(library, contents / "lib" / library.name)
    (contents / "Resources").mkdir()
    _write_icon(contents / "Resources" / f"{_NAME}.icns")


def _write_icon(path: Path) -> None:
    picture = draw(IconSpec(IconKind.HOT), _ICON_PIXELS - 2 * _ICON_MARGIN_PIXELS)
    ImageOps.expand(picture, _ICON_MARGIN_PIXELS).save(path)


def _wanted_info() -> dict[str, Any]:
    return {
        "CFBundleIdentifier": IDENTIFIER,
        "CFBundleName": _NAME,
        "CFBundleExecutable": _NAME,
        "CFBundleIconFile": _NAME,
        "CFBundlePackageType": "APPL",
        "CFBundleVersion": "1",
        "LSUIElement": True,  # no Dock icon
        "LSEnvironment": variables() | {"PYTHONPATH": str(Path(__file__).with_name("app_start"))},
        "NSUserNotificationAlertStyle": "alert",
        # Without this macOS refuses to script a terminal, and does not ask.
        "NSAppleEventsUsageDescription": "warmtray brings the tab of a Claude Code session to the front.",
        "WarmtrayInterpreter": hashlib.sha256(_interpreter().read_bytes()).hexdigest(),
    }


def _present_info() -> dict[str, Any]:
    try:
        return dict(plistlib.loads((location() / "Contents" / "Info.plist").read_bytes()))
    except OSError, ValueError, ExpatError:
        return {}


def _program() -> Path:
    return location() / "Contents" / "MacOS" / _NAME


def _our_python() -> str:
    """Under one name, whether we were started by `python` or `python3`."""
    return os.path.join(os.path.dirname(sys.executable), f"python{sys.version_info.major}.{sys.version_info.minor}")


def _interpreter() -> Path:
    """In a framework build, `python` only hands over to the one in Python.app."""
    in_framework = Path(sys.base_prefix, "Resources", "Python.app", "Contents", "MacOS", "Python")
    return in_framework if in_framework.exists() else Path(sys.executable)


def _tell_launch_services(option: str) -> None:
    """It would also notice by itself, later."""
    with suppress(AppProblem):
        _run("", [os.path.join(_LAUNCH_SERVICES_TOOLS, "lsregister"), option, str(location())])


def _run(failure: str, arguments: Sequence[str]) -> bytes:
    """Returns the program's output, or raises AppProblem with `failure` and the program's last words."""
    try:
        done = children.run(arguments, _PATIENCE_SECONDS, os.environ | variables())
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AppProblem(f"{failure} ({error})") from None
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines()
        last_words = lines[-1] if lines else f"exit code {done.returncode}"
        raise AppProblem(f"{failure} ({last_words})")
    return done.stdout
