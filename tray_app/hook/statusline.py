"""Claude Code's status line: `warmtray-statusline [--wrap COMMAND]`.

It runs every few seconds in every session. So the texts for the coming minutes are worked out once, and kept in
a file until one of the files behind them changes. Only then is the rest of warmtray imported. The file holds:

    from          the instant at which the texts were worked out
    until         a list of [instant, text]: each text is true until its instant
    replies       the stamps that the transcript and the payload had
    basis         the stamps that the other files behind the texts had
    busy_until    until then the texts hold even after another reply, because the session is at work
    more_sources  those of these files that only the rest of warmtray can name
    state_folder  our own, which is slow to look up
"""

import json
import os
import sys
import time
lazy from typing import Any

from tray_app.claude import layout
from tray_app.files.atomic import write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.files.stamps import stamp_of
from tray_app.hook import client, wrap_chain
from tray_app.storage.config_location import config_path
lazy from tray_app.claude.shell import unescape_argument
lazy from tray_app.hook import wrapped_line
lazy from tray_app.hook.status_texts import coming_texts, paths_for, warming_files

_STDOUT = 1
_READ_AT = "warmtray_limits_read_at"


def main() -> None:
    try:
        client.tune_for_a_short_life()
        line = _whole_line(sys.argv[1:], sys.stdin.buffer.read())
        client.say(_STDOUT, line + "\n")
    finally:
        os._exit(0)  # at once, and with no error for Claude Code to show


def _whole_line(arguments: list[str], data: bytes) -> str:
    commands_above = wrap_chain.commands_above()
    is_outermost = not commands_above  # only that one adds the countdown
    match arguments:
        case ["--wrap-escaped", escaped, *_]:
            return _whole_line(["--wrap", unescape_argument(escaped)], data)
        case ["--wrap", command, *_] if command not in commands_above:
            wrap_chain.add(command)
            child = wrapped_line.start(command, data)  # it runs while ours is worked out
            ours = _our_part(data) if is_outermost else ""
            theirs = wrapped_line.finish(child)
            return " · ".join(part for part in (theirs, ours) if part)
        case _:
            return _our_part(data) if is_outermost else ""


def _our_part(data: bytes) -> str:
    try:
        return status_text(data, layout.default_claude_dir(), time.time())
    except Exception:
        return ""  # a fault of ours must not cost the user their own line


def status_text(data: bytes, claude_dir: str, now: float) -> str:
    """Saves Claude Code's payload for the tray, and returns what to show for its session."""
    payload = client.parse_payload(data)
    session = _SessionFiles(claude_dir, payload)
    _save_if_changed(session.payload_path, payload, now)
    texts = load_object(session.texts_path)
    if not _are_still_true(texts, session, now):
        texts = _work_out_texts(session, texts.get("state_folder"), now)
        _try_to_write(session.texts_path, texts)
    return next(str(text) for until, text in texts["until"] if now < until)


class _SessionFiles:
    """The files of the session that a payload is about."""

    def __init__(self, claude_dir: str, payload: dict[str, Any]) -> None:
        self.claude_dir = claude_dir
        self.session_id = layout.checked_id(payload.get("session_id"))
        self.transcript: str = payload.get("transcript_path") or ""
        self.pid = client.client_pid()
        self.payload_path = layout.state_path(claude_dir, layout.STATUS_LINE_PREFIX, self.session_id)
        self.texts_path = layout.state_path(claude_dir, layout.STATUS_TEXT_PREFIX, self.session_id)

    def replies(self) -> str:
        """A value that changes with each reply."""
        return str([stamp_of(self.transcript), stamp_of(self.payload_path)])

    def basis(self, more_sources: list[str]) -> str:
        """A value that changes whenever any other file behind the texts does."""
        sources = [
            layout.state_path(self.claude_dir, layout.TIMER_PREFIX, self.session_id),
            layout.registry_path(self.claude_dir, self.pid),
            config_path(self.claude_dir),
            *more_sources,
        ]
        return str([stamp_of(path) for path in sources])


def _are_still_true(texts: dict[str, Any], session: _SessionFiles, now: float) -> bool:
    if texts.get("basis") != session.basis(texts.get("more_sources", [])):
        return False
    if texts["replies"] != session.replies() and now >= texts["busy_until"]:
        return False
    last_until, _ = texts["until"][-1]
    return bool(texts["from"] <= now < last_until)


def _work_out_texts(session: _SessionFiles, state_folder: str | None, now: float) -> dict[str, Any]:
    paths = paths_for(session.claude_dir, state_folder)
    more_sources = warming_files(paths, session.session_id, session.transcript)
    # Before the files are read, so that a change meanwhile is noticed next time.
    replies = session.replies()
    basis = session.basis(more_sources)
    texts = coming_texts(paths, session.session_id, session.transcript, pid=session.pid, now=now)
    return {
        "replies": replies,
        "basis": basis,
        "busy_until": texts.busy_until,
        "more_sources": more_sources,
        "state_folder": paths.state(),
        "from": now,
        "until": texts.until,
    }


def _save_if_changed(path: str, payload: dict[str, Any], now: float) -> None:
    saved = load_object(path)
    if payload.get("rate_limits"):
        # A client repeats its last reading for as long as it is idle. Only a reply brings a new one.
        is_repeated = _signs_of_a_reply(saved) == _signs_of_a_reply(payload)
        payload[_READ_AT] = saved.get(_READ_AT, now) if is_repeated else now
    # The running totals under "cost" differ on every call, and each save wakes the tray.
    without_cost = {"cost": None}
    if saved | without_cost != payload | without_cost:
        _try_to_write(path, payload)


def _signs_of_a_reply(payload: dict[str, Any]) -> object:
    return payload.get("rate_limits"), payload.get("context_window")


def _try_to_write(path: str, content: dict[str, Any]) -> None:
    try:  # noqa: SIM105  (contextlib is slow to import)
        write_atomic(path, json.dumps(content).encode())
    except OSError:
        pass
