"""Starts other programs, with no console window."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence

NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def run(
    command: Sequence[str], timeout: float, environment: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=timeout,
        env=environment,
        creationflags=NO_WINDOW,
        check=False,
    )


def start_detached(command: Sequence[str]) -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    home = folder if os.path.isdir(folder := os.path.expanduser("~")) else None
    return subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, cwd=home, start_new_session=True, creationflags=NO_WINDOW
    )


def own_command(*arguments: str) -> list[str]:
    """-P keeps the current folder, which may be anybody's project, off the import path."""
    return [sys.executable, "-P", "-m", "tray_app", *arguments]


def open_file(path: str, *, as_text: bool = False) -> None:
    """`as_text` is for .json, which a fresh Windows or macOS has no program for."""
    if sys.platform == "win32":
        if as_text:
            start_detached(["notepad.exe", path])
        else:
            os.startfile(path)
    elif sys.platform == "darwin":
        start_detached(["open", *(["-t"] if as_text else []), path])
    else:
        start_detached(["xdg-open", path])
