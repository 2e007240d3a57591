"""Shows the sessions in tmux's status bar, and puts the bar back afterwards."""

import json
import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from tray_app.core.view import Row
from tray_app.outputs.channels import ChannelError
from tray_app.outputs.terminal.displays import NO_SESSIONS, LineDisplay, lead_first
from tray_app.system import children

_OPTIONS = ("status-right", "status-right-length")
# The user's values are kept in tmux itself, so that the next run can restore them if this one is killed.
_SAVED = "@warmtray-saved"
_MOST_ROWS = 5


def tmux_bar(*, restores: bool) -> LineDisplay:
    session = _tmux("display-message", "-p", "#{session_id}")

    def read(option: str) -> str | None:
        is_set = _tmux("show-options", "-q", "-t", session, option)
        return _tmux("show-options", "-qv", "-t", session, option) if is_set else None

    def assign(option: str, value: str | None) -> None:
        # An argument that ends in a semicolon would end the command.
        value = value[:-1] + "\\;" if value and value.endswith(";") else value
        _tmux("set-option", "-t", session, *(("-u", option) if value is None else ("--", option, value)))

    def write(rows: Sequence[Row], lines: list[str]) -> None:
        # The bar's text goes through strftime and then through tmux's own # formats.
        assign("status-right", (" | ".join(lines) or NO_SESSIONS).replace("#", "##").replace("%", "%%"))

    def restore() -> None:
        with suppress(ChannelError):  # the server may have gone first
            for option, value in {**saved, _SAVED: None}.items() if restores else ():
                assign(option, value)

    saved = json.loads(read(_SAVED) or json.dumps({option: read(option) for option in _OPTIONS}))
    assign(_SAVED, json.dumps(saved))
    assign("status-right-length", "150")
    return LineDisplay(lambda view: lead_first(view)[:_MOST_ROWS], write, restore)


def _tmux(*arguments: str) -> str:
    try:
        done = children.run(["tmux", "-u", *arguments], timeout=5)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ChannelError(f"cannot run tmux: {error}") from None
    if done.returncode:
        raise ChannelError(f"tmux: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")
