"""Goes to a session, by way of a short-lived helper process.

The helper can be stopped when a host hangs. It can also take on the session's display or console,
which would disturb the caller's other threads.
"""

import subprocess
import sys
from contextlib import redirect_stdout

import msgspec

from tray_app.host.children import NO_WINDOW, module_command
from tray_app.jump.arrival import Arrival
lazy from tray_app.jump.route import travel

__all__ = ["Arrival", "go_to"]

GIVE_UP_SECONDS = 5
ANY_PROCESS = -1


def go_to(pid: int, title: str | None) -> Arrival:
    """`pid` is a live local Claude Code process, and `title` is the name that it gives its terminal."""
    if sys.platform == "win32":
        import ctypes

        # The click gave this process the right to raise a window, and the helper needs it.
        ctypes.windll.user32.AllowSetForegroundWindow(ANY_PROCESS)
    try:
        helper = subprocess.run(
            module_command(__name__, str(pid)),
            input=_printable(title or "").encode(),
            capture_output=True,
            timeout=GIVE_UP_SECONDS,
            creationflags=NO_WINDOW,
            check=True,
        )
        return msgspec.json.decode(helper.stdout, type=Arrival)
    except subprocess.TimeoutExpired:
        return Arrival(reached=False, whereabouts=f"It is process {pid}, whose terminal or desktop did not answer.")
    except OSError, subprocess.CalledProcessError, msgspec.DecodeError:
        return Arrival(reached=False, whereabouts=f"It is process {pid}, whose terminal could not be found.")


def _printable(text: str) -> str:
    """The title may be written to a terminal, which would obey a control character."""
    return "".join(character for character in text if character.isprintable())


def _run_helper() -> None:
    title = sys.stdin.buffer.read().decode()
    with redirect_stdout(sys.stderr):  # Xlib prints its warnings
        arrival = travel(int(sys.argv[1]), title)
    sys.stdout.buffer.write(msgspec.json.encode(arrival))


if __name__ == "__main__":
    _run_helper()
