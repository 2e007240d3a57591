"""Writes a Claude folder as the client does."""

import json
import os
import time
import uuid
from pathlib import Path

from tray_app.files.timestamps import timestamp
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths

MODEL = "claude-opus-5-6"
PROJECTS = "C:\\projects\\" if os.name == "nt" else "/projects/"


class Transcript:
    def __init__(self, claude, project, session_id, **envelope):
        self.claude, self.id = claude, session_id or str(uuid.uuid4())
        self.cwd = project if os.path.isabs(project) or "\\" in project else PROJECTS + project
        self.path = claude.path / "projects" / "-some-project" / f"{self.id}.jsonl"
        self.envelope = {"entrypoint": "cli", "cwd": self.cwd, "sessionId": self.id, "version": "2.1.358", **envelope}
        self.cached = 0

    def raw(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            file.write(data)
        return self

    def record(self, kind, at=None, message=None, **fields):
        record = {"parentUuid": None, "isSidechain": False, "type": kind}
        record |= {"message": message} if message else {}
        record |= {"uuid": str(uuid.uuid4()), "timestamp": timestamp(at)} if at else {}
        return self.raw(json.dumps(record | self.envelope | fields, separators=(",", ":")).encode() + b"\n")

    def prompt(self, at, text="PRIVATE-PROMPT", **fields):
        return self.record("user", at, {"role": "user", "content": text}, **fields)

    def result(self, at, text="done", **fields):
        block = {"tool_use_id": "toolu_1", "type": "tool_result", "content": text}
        return self.record("user", at, {"role": "user", "content": [block]}, **fields)

    def reply(  # noqa: PLR0913  (each is optional)
        self, at, tokens=300_000, ttl=3600, *, read=None, model=MODEL, tool=None, id=None, output=40, usage=(), **fields
    ):
        """By default it reads back what the last reply left."""
        read = min(self.cached, tokens) if read is None else read
        split = {
            f"ephemeral_{name}_input_tokens": (tokens - read) * (ttl == s) for name, s in (("5m", 300), ("1h", 3600))
        }
        counts = {"input_tokens": 0, "cache_creation_input_tokens": tokens - read, "cache_read_input_tokens": read}
        message = {
            "model": model,
            "id": id or f"msg_{uuid.uuid4().hex[:20]}",
            "role": "assistant",
            "content": [{"type": "tool_use", "name": tool} if tool else {"type": "text", "text": "PRIVATE-REPLY"}],
            "stop_reason": "tool_use" if tool else "end_turn",
            "usage": counts | {"cache_creation": split, "output_tokens": output} | dict(usage),
        }
        self.cached = tokens
        return self.record("assistant", at, message, **fields)

    def turn(self, at, *arguments, **options):
        return self.prompt(at).reply(at + 0.5, *arguments, **options)

    def command(self, at, name, output):
        self.prompt(at, f"<command-name>{name}</command-name>")
        return self.prompt(at, f"<local-command-stdout>{output}</local-command-stdout>")

    def registry(self, pid, status, at, started_at=1, **fields):
        entry = {"pid": pid, "sessionId": self.id, "cwd": self.cwd, "status": status, "statusUpdatedAt": at * 1000}
        # Away from Linux, a process that began after `startedAt` is taken for another.
        entry |= {"startedAt": started_at * 1000} if started_at != 1 else {}
        return self.claude.write(f"sessions/{pid}.json", entry | fields)

    def with_mod(self, **status):
        self.claude.write(f"state/warmtray-mod-{self.id}.json", {"loaded_at": time.time(), **status})
        return self

    def mod_call(self, at, read=300_000, write=0, plugin="warmtray", model=MODEL, origin=(("runs", []),)):
        usage = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, "output_tokens": 5}
        usage["cache_creation"] = {"ephemeral_5m_input_tokens": write, "ephemeral_1h_input_tokens": 0}
        call = {"type": "model_call", "source": "fork", "plugin": plugin}
        sent = {"model": model} | ({"from": dict(origin)} if origin else {})
        records = [
            {"type": "attachment", "attachment": call | {"sent": sent}, "timestamp": timestamp(at)},
            {"type": "user", "message": {"content": "PRIVATE-PING"}, "timestamp": timestamp(at)},
            {"type": "attachment", "attachment": call | {"came": {"usage": usage}}, "timestamp": timestamp(at + 40)},
        ]
        path = self.path.with_suffix("") / "subagents" / "model-calls" / "calls.jsonl.record"
        path.parent.mkdir(parents=True, exist_ok=True)
        ids = [None, *(str(uuid.uuid4()) for _ in records)]
        with path.open("a") as file:
            for index, record in enumerate(records):
                print(json.dumps(record | {"parentUuid": ids[index], "uuid": ids[index + 1]}), file=file)
        return self

    def payload(self, event, **fields):
        base = {"session_id": self.id, "transcript_path": str(self.path), "cwd": self.cwd}
        return base | {"hook_event_name": event, **fields}

    def row(self, now):
        return self.claude.engine(now).row(self.id, now)


class Claude:
    def __init__(self, path):
        self.path = Path(path)
        self.paths = Paths.of(str(path))

    def session(self, project="myapp", session_id=None, **envelope):
        return Transcript(self, str(project), session_id, **envelope)

    def expiring(self, seconds_left, tokens=300_000, ttl=3600, project="myapp", **options):
        return self.session(project).turn(time.time() + seconds_left - ttl, tokens, ttl, **options)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    def config(self, **values):
        return self.write("cache-countdown.json", values)

    def timer(self, session_id, at, **fields):
        timer = {"timestamp": timestamp(at), "session_id": session_id, "project": "myapp", "stopped": True}
        return self.write(f"state/cache-timer-{session_id}.json", timer | fields)

    def read_timer(self, session_id):
        return json.loads((self.path / "state" / f"cache-timer-{session_id}.json").read_bytes())

    def engine(self, now):
        return Engine.load(self.paths, now)

    def view(self, now):
        return self.engine(now).view(now)
