"""Shows the sessions in tmux's status bar, and puts the bar back afterwards.

A tmux process for each second would cost ten times what the rest of `watch` does. So one process
is given a plan: the bar's next texts, with the pauses between them.
"""

import json
import math
import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from tray_app.core.view import Row, View
from tray_app.host import children
from tray_app.notify.notifier import ChannelError
from tray_app.present.cards import Card
from tray_app.present.widths import cell_width
from tray_app.terminal.displays import NO_SESSIONS, lead_first

_TMUX = ("tmux", "-u")  # UTF-8, whatever the locale
_BAR = "status-right"
_BAR_LENGTH = "status-right-length"
# The user's values are kept in tmux itself, so that the next run can restore them if this one is killed.
_USERS_VALUES = "@warmtray-saved"
_PLAN_IN_FORCE = "@warmtray-plan"

_MOST_ROWS = 5
_MOST_COLUMNS = 150
_SHARE_OF_THE_BAR = 0.5
_SEPARATOR = " | "
# tmux takes a command line of up to 16 KiB and 1,000 arguments.
_MOST_PLAN_BYTES = 15_000
_MOST_PLAN_STEPS = 60
# Changes come in bursts, and tmux 3.3 keeps a little memory for every step that it is given.
# So a plan is short after a change, and each that runs to its end is followed by a longer one.
_PLAN_STEPS_AFTER_A_CHANGE = 8
_PLAN_GROWTH = 3
_PAST_TICK_SECONDS = 0.002  # so that rounding cannot give a tick the text of the second before
_MOST_DRIFT_SECONDS = 0.5


class _Plan(NamedTuple):
    """What tmux has been told to show from here on."""

    rows: Sequence[Row]
    most_steps: int
    clock_offset: float
    ends_at: float  # the first tick that it leaves out
    process: subprocess.Popen[bytes] | None  # None if it has no steps

    def is_wrong_for(self, rows: Sequence[Row], now: float) -> bool:
        if self.process and self.process.poll():
            return True  # it has failed, as when another `watch` takes the bar over
        # tmux's pauses stand still while the machine sleeps, so the plan wakes up late.
        if abs(_clock_offset() - self.clock_offset) > _MOST_DRIFT_SECONDS:
            return True
        return _bar_text(rows, now) != _bar_text(self.rows, now)


class TmuxBar:
    """The display that keeps the right end of the current tmux session's status bar up to date."""

    def __init__(self, *, restores: bool, plans_ahead: bool) -> None:
        self._session = _tmux("display-message", "-p", "#{session_id}")
        self._restores = restores
        self._plans_ahead = plans_ahead and _can_pause()
        self._plan: _Plan | None = None
        self._pane_size = shutil.get_terminal_size()
        self._room = self._read_room()
        self._users_values = self._read_users_values()
        self._set({_USERS_VALUES: json.dumps(self._users_values)})

    def show(self, view: View, now: float) -> float:
        """Brings the bar up to date, and returns when it next needs us."""
        size = shutil.get_terminal_size()
        if size != self._pane_size:  # our pane changes its size with the window
            self._pane_size = size
            self._room = self._read_room()
        rows = _that_fit(lead_first(view)[:_MOST_ROWS], self._room, now)
        if self._plan is None or self._plan.is_wrong_for(rows, now):
            self._plan = self._start_plan(view, rows, now, most_steps=_PLAN_STEPS_AFTER_A_CHANGE)
        elif now >= self._plan.ends_at:
            most_steps = min(self._plan.most_steps * _PLAN_GROWTH, _MOST_PLAN_STEPS)
            self._plan = self._start_plan(view, rows, now, most_steps=most_steps)
        return self._plan.ends_at

    def close(self) -> None:
        if self._restores:
            with suppress(ChannelError):  # the server may have gone first
                self._set({_PLAN_IN_FORCE: None, **self._users_values, _USERS_VALUES: None})

    def _start_plan(self, view: View, rows: Sequence[Row], now: float, *, most_steps: int) -> _Plan:
        """Shows the present text, and hands tmux those that follow."""
        plan_id = os.urandom(4).hex()
        values = {_BAR: _bar_text(rows, now), _BAR_LENGTH: str(self._room)}
        if self._plans_ahead:
            values[_PLAN_IN_FORCE] = plan_id
        self._set(values)

        process = None
        if not any(row.counting for row in rows):
            ends_at = math.inf
        elif not self._plans_ahead:
            ends_at = view.next_tick_at(now, by_second=True)
        else:
            commands, ends_at = self._steps(view, rows, now, plan_id=plan_id, most_steps=most_steps)
            if commands:
                process = children.start_detached([*_TMUX, *commands])
        return _Plan(rows=rows, most_steps=most_steps, clock_offset=_clock_offset(), ends_at=ends_at, process=process)

    def _steps(
        self, view: View, rows: Sequence[Row], now: float, *, plan_id: str, most_steps: int
    ) -> tuple[list[str], float]:
        """The commands that wait for each coming tick and show its text, and the first tick that they leave out."""
        option = _bar_while_in_force(plan_id)
        rows_change_at = min(row.changes_at for row in rows)
        commands: list[str] = []
        size = 0
        paused_until = time.time()
        tick_at = view.next_tick_at(now, by_second=True)
        for _ in range(most_steps):
            just_after_tick = tick_at + _PAST_TICK_SECONDS
            pause = _pause_command(max(tick_at - paused_until, 0))
            step = pause + self._set_command(option, _bar_text(rows, just_after_tick))
            size += _size_in_bytes(step)
            if tick_at >= rows_change_at or size > _MOST_PLAN_BYTES:
                break
            commands += step
            paused_until = max(tick_at, paused_until)
            tick_at = view.next_tick_at(just_after_tick, by_second=True)
        return commands, tick_at

    def _read_room(self) -> int:
        """The columns that are ours. The rest are the window list's."""
        width = _tmux("display-message", "-p", "-t", self._session, "#{window_width}")
        return min(int(int(width) * _SHARE_OF_THE_BAR), _MOST_COLUMNS)

    def _read_users_values(self) -> dict[str, str | None]:
        if left_by_earlier_run := self._read(_USERS_VALUES):
            return dict(json.loads(left_by_earlier_run))
        return {option: self._read(option) for option in (_BAR, _BAR_LENGTH)}

    def _read(self, option: str) -> str | None:
        """The session's own value. None if it has none, which is not the same as an empty one."""
        if not _tmux("show-options", "-q", "-t", self._session, option):
            return None
        return _tmux("show-options", "-qv", "-t", self._session, option)

    def _set(self, values: Mapping[str, str | None]) -> None:
        commands = []
        for option, value in values.items():
            commands += self._set_command(option, value)
        _tmux(*commands)

    def _set_command(self, option: str, value: str | None) -> list[str]:
        """The command that sets an option, or unsets it for None."""
        if value is None:
            return ["set-option", "-t", self._session, "-qu", option, ";"]
        if value.endswith(";"):  # which would end the command
            value = value.removesuffix(";") + "\\;"
        return ["set-option", "-t", self._session, "--", option, value, ";"]


def _bar_while_in_force(plan_id: str) -> str:
    """A tmux format that names the bar's option while this plan is in force.

    After that it names no option, so the plan's next step fails, and the plan ends without touching the bar.
    """
    id_in_force = "#{" + _PLAN_IN_FORCE + "}"
    is_in_force = "#{==:" + id_in_force + "," + plan_id + "}"
    return "#{?" + is_in_force + "," + _BAR + ",outdated}"


def _that_fit(rows: Sequence[Row], room: int, now: float) -> Sequence[Row]:
    """The soonest stays even if it is too long, since tmux then cuts its end and leaves its time."""
    while len(rows) > 1 and cell_width(_SEPARATOR.join(Card(row).line(now) for row in rows)) > room:
        rows = rows[:-1]
    return rows


def _bar_text(rows: Sequence[Row], at: float) -> str:
    text = _SEPARATOR.join(Card(row).line(at) for row in rows) or NO_SESSIONS
    # tmux passes it through strftime, and then through its own # formats.
    return text.replace("#", "##").replace("%", "%%")


def _pause_command(seconds: float) -> list[str]:
    return ["run-shell", "-d", f"{seconds:.3f}", ";"]


def _can_pause() -> bool:
    """Whether this tmux can wait between commands, which it can from 3.2 on."""
    try:
        complaint = _tmux(*_pause_command(0))
    except ChannelError:
        return False
    return not complaint


def _size_in_bytes(arguments: Sequence[str]) -> int:
    return sum(len(os.fsencode(argument)) + 1 for argument in arguments)  # each has a terminator


def _clock_offset() -> float:
    """A number that stays the same until the machine sleeps or its clock is set."""
    return time.time() - time.monotonic()


def _tmux(*arguments: str) -> str:
    try:
        done = children.run([*_TMUX, *arguments], timeout=5)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ChannelError(f"cannot run tmux: {error}") from None
    if done.returncode:
        raise ChannelError(f"tmux: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")
