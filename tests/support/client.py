"""Drives the real Claude Code in tmux, against the loopback mock, with a made-up key."""

import json
import os
import shlex
import time

from tests.support.tools import ROOT, run, status, until, warmtray

PROGRAM = ROOT / "build/client/node_modules/@anthropic-ai/claude-code-linux-x64/claude"
KEY = "made-up-key-for-the-loopback-mock"


def prepare(claude, home, api, setenv):
    (home / "bin").mkdir()
    (home / "bin" / "claude").symlink_to(PROGRAM)
    (home / "myapp").mkdir()
    variables = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": api.url, "PATH": f"{home}/bin:{os.environ['PATH']}"}
    # Whatever else it tries to reach ends at the mock, which refuses it.
    variables |= {"HTTPS_PROXY": api.url, "HTTP_PROXY": api.url, "NO_PROXY": "127.0.0.1"}
    variables |= dict.fromkeys(("DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"), "1")
    variables |= dict.fromkeys(("CLAUDE_CODE_TMPDIR", "XDG_RUNTIME_DIR"), str(home / "tmp")) | {"SHELL": "/bin/bash"}
    for name, value in variables.items():
        setenv(name, value)
    first_run = {"hasCompletedOnboarding": True, "theme": "dark", "hasSeenAutoDefaultNudge": True}
    first_run |= {"customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []}}
    claude.write(".claude.json", first_run | {"projects": {str(home / "myapp"): {"hasTrustDialogAccepted": True}}})
    claude.write("settings.json", {"permissions": {"defaultMode": "default", "allow": ["Bash(sleep:*)"]}})


def install(*flags):
    warmtray("install", "--yes", "--no-autostart", *flags)


class Client:
    def __init__(self, claude, home, name, *command):
        self.claude, self.socket = claude, home / f"{name}.tmux"
        before = set(claude.path.glob("sessions/*.json"))
        self.tmux(
            "new-session", "-d", "-x", 150, "-y", 45, "-c", home / "myapp", "exec " + shlex.join(command or ["claude"])
        )
        self.registry = until(lambda: set(claude.path.glob("sessions/*.json")) - before, 60).pop()
        until(lambda: "❯" in self.screen(), 60)
        time.sleep(1.5)

    def tmux(self, *arguments, **options):
        return run("tmux", "-u", "-S", self.socket, "-f", os.devnull, *arguments, **options).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def says(self, text):
        try:
            return until(lambda: text in " ".join(self.screen().split()), 30)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen()}") from None

    def key(self, name):
        self.tmux("send-keys", name)
        time.sleep(0.5)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        time.sleep(0.7)
        self.key("Enter")

    @property
    def entry(self):
        return json.loads(self.registry.read_text())

    def row(self, session_id=None):
        session_id = session_id or self.entry["sessionId"]
        return next((row for row in status("--all") if row["session_id"] == session_id), {})

    def shows(self, session_id=None, seconds=30, **expected):
        try:
            return until(lambda: (row := self.row(session_id)).items() >= expected.items() and row, seconds)
        except AssertionError:
            raise AssertionError(f"{expected} not in {self.row(session_id)}\n{self.screen()}") from None

    def turn(self, text):
        before = self.row().get("expires_at")
        self.type(text)
        until(lambda: self.row().get("expires_at") != before, 30)
        return self.shows(state="warm", activity="idle", in_flight=False)

    def close(self):
        self.tmux("kill-server", code=None)
