"""What the Claude Code process that started us has to say: its payload, its id and whether a person attends it."""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SHELLS = (b"sh", b"bash", b"dash", b"zsh", b"fish", b"env")


def parse_payload(data: bytes) -> "dict[str, Any]":
    payload = json.loads(data.decode("utf-8-sig", "replace"))
    if not isinstance(payload, dict):
        raise ValueError("not an object")
    return payload


def client_pid() -> int:
    """0 if unknown. Our parent may be a shell that is about to exit, which would look like a dead session."""
    given = os.environ.get("CLAUDE_PID", "")
    if given.isdecimal():
        return int(given)
    if sys.platform != "linux":
        return 0
    pid = os.getppid()
    try:
        while True:
            name, fields = _process_status(pid)
            if name not in _SHELLS:
                return pid
            pid = int(fields[1])
    except OSError:
        return 0


def start_ticks(pid: int) -> str:
    """On Linux, what tells the process from a later one with its id."""
    try:
        return _process_status(pid)[1][19].decode()
    except OSError:
        return ""


def _process_status(pid: int) -> tuple[bytes, list[bytes]]:
    with open(f"/proc/{pid}/stat", "rb") as file:
        head, _, fields = file.read().rpartition(b")")
    return head.partition(b"(")[2], fields.split()


def pid_domain() -> str:
    """In the registry's form, so that a tray outside this container or WSL leaves our process ids alone."""
    try:
        return "linux:" + os.readlink("/proc/self/ns/pid")
    except OSError:
        return sys.platform + ":"


def is_attended() -> bool:
    scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    return not scripted and os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", "").lower() not in ("0", "false")


def say(stream: int, text: str) -> None:
    """UTF-8 whatever the code page."""
    with open(stream, "wb", closefd=False) as file:
        file.write(text.encode("utf-8", "replace"))


def prepare_to_load_core() -> None:
    """For a process that will be gone in a moment and keeps someone waiting."""
    import gc

    gc.disable()
    # msgspec uses typing_extensions only if it is there, and loading it takes a fifth of our time.
    sys.modules.setdefault("typing_extensions", None)  # type: ignore[arg-type]
