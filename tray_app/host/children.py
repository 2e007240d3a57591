"""Starts other programs, with no console window."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence

import tray_app

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_OPENING_SECONDS = 2


def run(
    command: Sequence[str], timeout: float, environment: Mapping[str, str] | None = None, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    """Runs a program to its end, and captures its output."""
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        timeout=timeout,
        env=environment,
        creationflags=NO_WINDOW,
        check=False,
    )


def start_detached(command: Sequence[str], environment: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
    """Starts a program that may outlive us, and so holds on to neither our terminal nor our current folder."""
    home = os.path.expanduser("~")
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=home if os.path.isdir(home) else None,
        env=environment,
        start_new_session=True,
        creationflags=NO_WINDOW,
    )


def python() -> str:
    """Our interpreter. On Windows it is never pythonw.exe, each start of which shows the busy cursor."""
    folder, name = os.path.split(sys.executable)
    return os.path.join(folder, "python.exe") if name.lower() == "pythonw.exe" else sys.executable


def module_command(module_name: str, *arguments: str) -> list[str]:
    """The command that runs a module of ours as a program. Import the module, and give its `__name__`."""
    # -P keeps the current folder, which may be anybody's project, off the import path.
    return [python(), "-P", "-m", module_name, *arguments]


def own_command(*arguments: str) -> list[str]:
    """The command that runs `warmtray` with these arguments."""
    return module_command(tray_app.__name__, *arguments)


def open_file(path: str, *, as_text: bool = False) -> None:
    """Opens a file in the user's program for it. `as_text` is for .json, for which Windows and macOS have none."""
    try:
        has_opened = _open(path, as_text=as_text)
    except OSError:
        has_opened = False
    if not has_opened:
        raise OSError(f"nothing here can open {path}")


def _open(path: str, *, as_text: bool) -> bool:
    if sys.platform == "win32":
        if not as_text:
            os.startfile(path)
            return True
        command = ["notepad.exe", path]
    elif sys.platform == "darwin":
        command = ["open", "-t", path] if as_text else ["open", path]
    else:
        command = ["xdg-open", path]
    try:
        return start_detached(command).wait(_OPENING_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True  # it stays for as long as the file is open
