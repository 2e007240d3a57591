"""Writes a recording's files again in their own time, under an engine that follows them."""

import json
import os

from tray_app.hook.hook import handle

SOURCES = {
    "transcripts": {"line"},
    "no hooks": {"line", "registry", "kill"},
    "hooks": {"line", "registry", "kill", "hook"},
    "everything": {"line", "registry", "kill", "hook", "statusline"},
}


class Replay:
    def __init__(self, claude, entries, kinds, sleeper, monkeypatch):
        self.claude, self.kinds, self.sleeper, self.monkeypatch = claude, kinds, sleeper, monkeypatch
        self.start, self.pending, self.last = entries[0][0], entries[:0:-1], entries[-1][0]
        self.engine = claude.engine(self.start)
        self.sessions, self.client = [], None
        self.mortal = any(entry[1] == "kill" for entry in entries)

    def pid(self):
        self.client = self.client or (self.mortal and self.sleeper())
        return self.client.pid if self.client else os.getpid()

    def until(self, now):
        while self.pending and self.pending[-1][0] <= now:
            when, kind, name, content = self.pending.pop()
            if kind in self.kinds:
                getattr(self, kind)(when, name, content)
                self.engine.scan(when)
                self.engine.check_processes()

    def line(self, when, name, record):
        path = self.claude.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
        if "subagents" not in name and path.stem not in self.sessions:
            self.sessions.append(path.stem)

    def registry(self, when, name, entry):
        if entry is None:
            return (self.claude.path / "sessions" / name).unlink()
        entry = entry | {"pid": self.pid(), "procStart": None, "pidDomain": None, "cwd": None}
        return self.claude.write(f"sessions/{name}", entry)

    def hook(self, when, name, payload):
        self.monkeypatch.setenv("CLAUDE_PID", str(self.pid()))
        transcript = self.claude.path / payload["transcript_path"].partition("/.claude/")[2]
        handle(payload | {"transcript_path": str(transcript), "cwd": ""}, str(self.claude.path), when)

    def statusline(self, when, name, payload):
        self.claude.write(f"state/statusline-data-{payload['session_id']}.json", payload)

    def kill(self, *_):
        self.client.kill()
        self.client.wait()
        self.client = None
