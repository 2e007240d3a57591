"""Runs the proxy, with a stand-in client."""

import http.client
import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from tests.support.tools import until
from tray_app.core.ledger import Episode, Ledger
from tray_app.core.stops import StopReason
from tray_app.proxy import entry
from tray_app.storage.user_state import UserState

KEY = "made-up-SECRET-key"
CLIENT = "import os, sys; print(os.environ.get('ANTHROPIC_BASE_URL'), flush=True); sys.stdin.read()"
QUICK = ("--idle", "0.4", "--interval", "0.4", "-n", "2")
CONTROL_PROMPT = "@big 50000 control"


class Run:
    """One `warmtray run`. The test sends the requests that its client would."""

    def __init__(self, spawn, api, flags, env):
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url} | env
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = spawn(
            "warmtray", "run", *flags, "--bin", sys.executable, "-c", CLIENT, env=env, text=True, **pipes
        )
        self.url = urlsplit(self.process.stdout.readline().strip())
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.proxy = next((child for child in reversed(children) if entry.__name__ in child.cmdline()), None)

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

    def begin_control(self):
        """Starts a second session that does get warms. Its warms show that the first has had its chances."""
        headers = {"x-claude-code-session-id": "control"}
        self.send(CONTROL_PROMPT, headers=headers)
        self.agent(**headers)

    def catch_up(self):
        """The proxy looks at a reply after it has gone out, and before it serves another request."""
        self.send(path="/v1/messages/count_tokens")

    def finish(self):
        return self.process.communicate(timeout=20)[1]


def warms_when_stopped(api, claude, reason=StopReason.PING_LIMIT):
    """How many warms had been sent when the proxy wrote down this reason for sending no more."""
    until(lambda: reason in journal(claude))
    return len(api.warms)


def warms_beside_the_control(api, claude):
    """How many warms the other sessions got in the time in which the control got all of its own."""
    until(lambda: StopReason.PING_LIMIT in journal(claude, "control"))
    return len([warm for warm in api.warms if warm.prompt != CONTROL_PROMPT])


def summary(claude):
    return json.loads(Path(claude.paths.log("proxy", "s1", "summary.json")).read_text())


def journal(claude, session_id="s1"):
    path = Path(claude.paths.log("proxy", session_id, "events.jsonl"))
    return path.read_text() if path.exists() else ""


def left_open(claude, session_id, pinged_at):
    """Books a ping of the mod's that no return has followed."""
    episode = Episode(
        unwarmed_expiry=pinged_at + 30,
        rewrite_usd=1,
        context_tokens=200_000,
        pings=1,
        warms=1,
        spent_usd=0.04,
        pinged_at=pinged_at,
    )
    UserState(claude.paths).ledger.update(lambda _: Ledger(episodes={session_id: episode}))
