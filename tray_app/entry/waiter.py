"""The `asyncRewake` Stop hook. It waits after a turn, and exits with 2 to have Claude Code send a keep-warm ping.

One sits beside every idle session, so it holds no rules: a short-lived child decides and says when to ask again.
"""

import json
import os
import subprocess
import sys
import time

from tray_app.entry import client
from tray_app.exchange.paths import TIMER_PREFIX, default_claude_dir, stamp_of, state_path
from tray_app.exchange.ping import PING_TEXT, SET_BACK_SECONDS
from tray_app.exchange.timer import EditTimer, load_object

_POLL_SECONDS = 1
_WAKE_CLIENT = 2


def main() -> None:
    code = 0
    try:
        # In a -p run a waiting hook would hold up the exit.
        if client.is_attended() and _wait_for_ping():
            client.say(2, PING_TEXT)
            code = _WAKE_CLIENT
    finally:
        os._exit(code)


def _wait_for_ping() -> bool:
    payload, claude_dir, pid = client.parse_payload(sys.stdin.buffer.read()), default_claude_dir(), client.client_pid()
    if payload.get("hook_event_name") != "Stop" or payload.get("agent_id"):
        return False
    path = state_path(claude_dir, TIMER_PREFIX, payload.get("session_id"))
    # Claude Code never ends an earlier waiter. Each leaves when the timer file stops naming it.
    with EditTimer(path) as timer:
        timer["waiter_pid"] = os.getpid()
    command = [sys.executable, "-P", "-m", "tray_app.warming.hold_turn"]
    command += [claude_dir, payload["session_id"], payload["transcript_path"], str(pid)]
    parent, ask_at, seen, timer_seen = os.getppid(), 0.0, None, None
    watched: list[str] = []
    now = time.time()
    try:
        while True:
            time.sleep(_POLL_SECONDS)  # the first also lets the reply reach the transcript
            before, now = now, time.time()
            if os.getppid() != parent or not _exists(pid) or now < before - SET_BACK_SECONDS:
                return False
            if (stamp := stamp_of(path)) != timer_seen:
                timer_seen = stamp
                if load_object(path).get("waiter_pid") != os.getpid():
                    return False
            stamps = [stamp_of(one) for one in watched]
            if now >= ask_at or stamps != seen:
                flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
                answer = json.loads(subprocess.check_output(command, timeout=30, creationflags=flags))
                if answer["step"] != "wait":
                    in_time = answer["step"] == "ping" and time.time() < answer["until"]  # the machine may have slept
                    return in_time and load_object(path).get("waiter_pid") == os.getpid()
                ask_at, watched, seen = answer["until"], answer["watch"], [s and tuple(s) for s in answer["stamps"]]
    finally:
        if os.path.exists(path):  # it is gone after an uninstall
            with EditTimer(path) as timer:
                if timer.get("waiter_pid") == os.getpid():
                    timer["waiter_pid"] = None


def _exists(pid: int) -> bool:
    if sys.platform == "win32":
        import psutil  # there, os.kill would end the process

        return not pid or psutil.pid_exists(pid)
    try:
        os.kill(pid or os.getpid(), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
