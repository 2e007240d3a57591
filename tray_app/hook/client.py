"""What the Claude Code process that started us has to say: its payload, its id and whether a person attends it."""

import gc
import json
import os
import sys
from codecs import BOM_UTF8
lazy from typing import Any

from tray_app.host.lazy_imports import import_lazily

STDOUT = 1
UNKNOWN_PID = 0  # as in the timer file
_SHELLS = (b"sh", b"bash", b"dash", b"zsh", b"fish", b"env")
# In /proc/PID/stat, counted from the field after the program's name
_PARENT_FIELD = 1
_START_TICKS_FIELD = 19


def parse_payload(data: bytes) -> dict[str, Any]:
    text = data.removeprefix(BOM_UTF8).decode("utf-8", "replace")  # "utf-8-sig" would load a module
    payload = json.loads(text)
    if not isinstance(payload, dict):
        raise ValueError("not an object")
    return payload


def client_pid() -> int:
    """The client's process id, or `UNKNOWN_PID`."""
    given = os.environ.get("CLAUDE_PID", "")
    if given.isdecimal():
        return int(given)
    if sys.platform != "linux":
        return UNKNOWN_PID
    try:
        return _first_ancestor_that_is_no_shell()
    except OSError:
        return UNKNOWN_PID


def _first_ancestor_that_is_no_shell() -> int:
    """Our parent may be a shell that is about to exit, which would look like a dead session."""
    pid = os.getppid()
    name, fields = _process_status(pid)
    while name in _SHELLS:
        pid = int(fields[_PARENT_FIELD])
        name, fields = _process_status(pid)
    return pid


def start_ticks(pid: int) -> str:
    """When the process began, which tells it from a later one with its id. Empty except on Linux."""
    try:
        _, fields = _process_status(pid)
    except OSError:
        return ""
    return fields[_START_TICKS_FIELD].decode()


def _process_status(pid: int) -> tuple[bytes, list[bytes]]:
    """The program's name, and the fields after it."""
    with open(f"/proc/{pid}/stat", "rb") as file:
        pid_and_name, _, fields = file.read().rpartition(b")")
    _, _, name = pid_and_name.partition(b"(")
    return name, fields.split()


def pid_domain() -> str:
    """Where our process ids are valid, so that a tray outside this container or WSL leaves them alone."""
    try:
        return "linux:" + os.readlink("/proc/self/ns/pid")
    except OSError:
        return sys.platform + ":"


def entrypoint() -> str | None:
    """The kind of client: "cli" in a terminal, "sdk-cli" for `-p`, and so on."""
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT")


def may_be_attended() -> bool:
    """Also true under an SDK, where only the transcript tells an app that a person types in from a script."""
    says_unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", "").lower() in ("0", "false")
    return entrypoint() != "sdk-cli" and not says_unattended


def is_attended() -> bool:
    """False on any doubt."""
    return may_be_attended() and not (entrypoint() or "").startswith("sdk")


def puts_blocked_prompt_back() -> bool:
    """Whether a blocked prompt returns to the input box. Only the terminal client is known to do that."""
    return entrypoint() in (None, "cli")


def say(stream: int, text: str) -> None:
    """Writes the text in UTF-8, whatever the code page."""
    with open(stream, "wb", closefd=False) as file:
        file.write(text.encode("utf-8", "replace"))


def tune_for_a_short_life() -> None:
    """Makes loading the engine a quarter quicker, for a process that keeps Claude Code waiting and then exits."""
    import_lazily()
    # Imports make many objects and free few, so the collector would only search through them again and again.
    gc.disable()
    # msgspec imports typing_extensions if that is installed, and needs it for none of our types.
    # None in sys.modules makes the import fail at once, as it would without the package.
    sys.modules.setdefault("typing_extensions", None)  # type: ignore[arg-type]
