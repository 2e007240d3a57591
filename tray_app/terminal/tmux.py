"""Shows the sessions in tmux's status bar, and puts the bar back afterwards.

A tmux process for each second would cost ten times what the rest of `watch` does. So one process
is given a plan: the bar's next texts, with the pauses between them.
"""

import json
import math
import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tray_app.core.view import Row, View
from tray_app.host import children
from tray_app.notify.notifier import ChannelError
from tray_app.present import cards
from tray_app.terminal.displays import NO_SESSIONS, lead_first

_BAR, _LENGTH = "status-right", "status-right-length"
# The user's values are kept in tmux itself, so that the next run can restore them if this one is killed.
_SAVED = "@warmtray-saved"
_PLAN = "@warmtray-plan"  # the id of the one that is in force
_MOST_ROWS = 5
# tmux takes a command line of up to 16 KiB and 1,000 arguments.
_MOST_PLAN_BYTES = 15_000
_MOST_PLAN_STEPS = 60
# Changes come in bursts, and tmux 3.3 keeps a little memory for every step that it is given.
_PLAN_STEPS_AFTER_A_CHANGE = 8
_PAST_TICK_SECONDS = 0.002


class TmuxBar:
    def __init__(self, *, restores: bool, plans_ahead: bool) -> None:
        self._session, self._restores = _tmux("display-message", "-p", "#{session_id}"), restores
        self._plans_ahead = plans_ahead and _can_pause()
        self._rows: Sequence[Row] = ()
        self._plan: subprocess.Popen[bytes] | None = None
        self._steps = _PLAN_STEPS_AFTER_A_CHANGE
        self._planned_until = self._clock_offset = 0.0
        self._saved = json.loads(self._read(_SAVED) or json.dumps({one: self._read(one) for one in (_BAR, _LENGTH)}))
        self._assign({_SAVED: json.dumps(self._saved), _LENGTH: "150"})

    def show(self, view: View, now: float) -> float:
        rows, offset = lead_first(view)[:_MOST_ROWS], time.time() - time.monotonic()
        # tmux's pauses stand still while the machine sleeps, and know nothing of a clock that is set.
        has_jumped, text = abs(offset - self._clock_offset) > 0.5, _text(rows, now)
        was_ended = self._plan is not None and bool(self._plan.poll())  # as by another `watch`
        if (has_changed := has_jumped or was_ended or text != _text(self._rows, now)) or now >= self._planned_until:
            self._steps = _PLAN_STEPS_AFTER_A_CHANGE if has_changed else min(self._steps * 3, _MOST_PLAN_STEPS)
            plan_id = os.urandom(4).hex()
            self._assign({_PLAN: plan_id, _BAR: text} if self._plans_ahead else {_BAR: text})
            self._rows, self._clock_offset, self._plan = rows, offset, None
            is_ticking = any(row.counting for row in rows)
            self._planned_until = self._start_plan(plan_id, view, now) if is_ticking else math.inf
        return self._planned_until

    def close(self) -> None:
        with suppress(ChannelError):  # the server may have gone first
            if self._restores:
                self._assign({_PLAN: None, **self._saved, _SAVED: None})

    def _start_plan(self, plan_id: str, view: View, now: float) -> float:
        """Returns the first tick that it leaves out."""
        # Once another plan is in force this names no option, and the error ends this plan.
        option = f"#{{?#{{==:#{{{_PLAN}}},{plan_id}}},{_BAR},outdated}}"
        steps, size, at = list[str](), 0, view.next_tick_at(now, by_second=True)
        since, ends_at = time.time(), min(row.changes_at for row in self._rows)
        for _ in range(self._steps * self._plans_ahead):
            step = ["run-shell", "-d", f"{max(at - since, 0):.3f}", ";"]
            step += self._assignment(option, _text(self._rows, at + _PAST_TICK_SECONDS))
            size += len(os.fsencode(" ".join(step))) + 1
            if at >= ends_at or size > _MOST_PLAN_BYTES:
                break
            steps += step
            since, at = max(at, since), view.next_tick_at(at + _PAST_TICK_SECONDS, by_second=True)
        if steps:
            self._plan = children.start_detached(["tmux", "-u", *steps])
        return at

    def _read(self, option: str) -> str | None:
        is_set = _tmux("show-options", "-q", "-t", self._session, option)
        return _tmux("show-options", "-qv", "-t", self._session, option) if is_set else None

    def _assign(self, values: Mapping[str, str | None]) -> None:
        _tmux(*(part for option, value in values.items() for part in self._assignment(option, value)))

    def _assignment(self, option: str, value: str | None) -> list[str]:
        # An argument that ends in a semicolon would end the command.
        value = value[:-1] + "\\;" if value and value.endswith(";") else value
        return ["set-option", "-t", self._session, *(("-qu", option) if value is None else ("--", option, value)), ";"]


def _text(rows: Sequence[Row], at: float) -> str:
    """It goes through strftime and then through tmux's own # formats."""
    return (" | ".join(cards.line(row, at) for row in rows) or NO_SESSIONS).replace("#", "##").replace("%", "%%")


def _can_pause() -> bool:
    """From tmux 3.2 on."""
    with suppress(ChannelError):
        return not _tmux("run-shell", "-d", "0")
    return False


def _tmux(*arguments: str) -> str:
    try:
        done = children.run(["tmux", "-u", *arguments], timeout=5)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ChannelError(f"cannot run tmux: {error}") from None
    if done.returncode:
        raise ChannelError(f"tmux: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")
