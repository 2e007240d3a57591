"""Runs the proxy, with a stand-in client."""

import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests.support.tools import until
from tray_app.core.ledger import Episode, Ledger
from tray_app.storage.user_state import UserState

KEY = "made-up-SECRET-key"
CLIENT = "import os, sys; print(os.environ.get('ANTHROPIC_BASE_URL'), flush=True); sys.stdin.read()"
QUICK = ("--idle", "0.4", "--interval", "0.4", "-n", "2")


class Run:
    def __init__(self, spawn, api, flags, env):
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url} | env
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = spawn(
            "warmtray", "run", *flags, "--bin", sys.executable, "-c", CLIENT, env=env, text=True, **pipes
        )
        self.url = urlsplit(self.process.stdout.readline().strip())
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.proxy = next((child for child in reversed(children) if "tray_app.proxy.server" in child.cmdline()), None)

    def open(self, text="@big 200000", *, ttl=None, path="/v1/messages?beta=true", headers=(), **fields):
        marker = {"type": "ephemeral"} | ({"ttl": ttl} if ttl else {})
        self.sent = json.dumps(
            {
                "model": "claude-opus-5-6",
                "max_tokens": 128_000,
                "stream": True,
                "tools": [{"name": "Bash"}],
                "messages": [{"role": "user", "content": [{"type": "text", "text": text, "cache_control": marker}]}],
                **fields,
            },
            indent=1,
        ).encode()
        headers = {
            "x-api-key": KEY,
            "x-claude-code-session-id": "s1",
            "content-type": "application/json",
            **dict(headers),
        }
        connection = http.client.HTTPConnection(self.url.netloc, timeout=20)
        connection.request("POST", self.url.path + path, self.sent, {k: v for k, v in headers.items() if v})
        return connection.getresponse()

    def send(self, *arguments, **options):
        return self.open(*arguments, **options).read()

    def agent(self, **headers):
        return self.send("an agent", headers={"x-claude-code-agent-id": "a1", **headers})

    def catch_up(self):
        """The proxy looks at a reply after it has gone out, and before it serves another request."""
        self.send(path="/v1/messages/count_tokens")

    def finish(self):
        return self.process.communicate(timeout=20)[1]


def settled_warms(api, count):
    """Time for one too many to show."""
    until(lambda: len(api.warms) >= count)
    time.sleep(1.2)
    return len(api.warms)


def summary(claude):
    return json.loads(Path(claude.paths.log("proxy", "s1", "summary.json")).read_text())


def journal(claude):
    path = Path(claude.paths.log("proxy", "s1", "events.jsonl"))
    return path.read_text() if path.exists() else ""


def left_open(claude, session_id, pinged_at):
    episode = Episode(pinged_at + 30, 1, 200_000, 1, 1, 0.04, pinged_at)
    UserState(claude.paths).ledger.update(lambda _: Ledger(episodes={session_id: episode}))
