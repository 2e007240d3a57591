"""Small things that many tests need."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
IN_CI = bool(os.environ.get("CI"))  # read before the environment is cleaned
UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def require(*programs):
    if missing := [str(program) for program in programs if not (os.path.exists(program) or shutil.which(program))]:
        (pytest.fail if IN_CI else pytest.skip)(f"not installed: {', '.join(missing)}")


def until(condition, seconds=30, pause=0.03):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


def run(*command, code=0, stdin="", env=None, timeout=180, **options):
    done = subprocess.run(
        [str(part) for part in command],
        input=stdin if isinstance(stdin, str) else json.dumps(stdin),
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert code is None or done.returncode == code, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def warmtray(*arguments, **options):
    return run("warmtray", *arguments, **options)


def status(*arguments):
    return json.loads(warmtray("status", "--json", *arguments).stdout)["sessions"]


def report(*arguments):
    return json.loads(warmtray("report", "--json", *arguments).stdout)


def script(path, body):
    """An executable Python program."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{sys.executable}\n{body}")
    path.chmod(0o755)
    return path
