"""A seeded history of any size: replies of several lines, and tool results that make up most of the bytes."""

import itertools
import json
import random
import re
import time
import uuid

from tray_app.files.timestamps import timestamp

WORDS = "self return value config path result error index request (x), {y} [z] = def if None import\n".split(" ")  # noqa: SIM905
SESSION_ID = r"(?<=-)[0-9a-f]{8}(?=[0-9a-f]{4}\b)"  # a part of one


def write_history(folder, megabytes, seed):
    chance = random.Random(seed)
    text = " ".join(chance.choices(WORDS, k=200_000))
    written = 0
    while written < megabytes * 1e6:
        session_id = str(uuid.UUID(int=chance.getrandbits(128)))
        path = folder / "projects" / f"-projects-app{chance.randrange(12)}" / f"{session_id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        envelope = {
            "userType": "external",
            "cwd": "/projects/" + path.parent.name[10:],
            "sessionId": session_id,
            "version": "2.1.235",
        }
        with path.open("w", encoding="utf-8") as file:
            for kind, at, message, extra in session(chance, text):
                record = {"parentUuid": session_id, "isSidechain": False, "type": kind, "message": message}
                record |= {"uuid": str(uuid.UUID(int=chance.getrandbits(128))), "timestamp": timestamp(at)}
                written += file.write(json.dumps(record | extra | envelope, separators=(",", ":")) + "\n")


def session(chance, text):
    def some(median):
        start = chance.randrange(len(text) // 2)
        return text[start : start + int(median * chance.lognormvariate(0, 1.1))]

    at, ttl = time.time() - chance.uniform(20, 90) * 86400, chance.choice(("5m", "1h", "1h"))
    cached = 0
    for _ in range(min(int(chance.lognormvariate(2.3, 1)) + 1, 60)):
        at += (pause := chance.choices((60, 1200, 9000), (78, 16, 6))[0] * chance.uniform(0.5, 2))
        yield "user", at, {"role": "user", "content": some(150)}, {}
        read = 0 if pause > (300 if ttl == "5m" else 3600) else cached
        for tools_left in reversed(range(chance.randrange(1, 16))):
            cached = cached % 600_000 + chance.randrange(500, 4000)
            read, number = min(read, cached), chance.getrandbits(80)
            usage = {"input_tokens": 3, "cache_creation_input_tokens": cached - read, "cache_read_input_tokens": read}
            usage |= {
                "cache_creation": {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
                | {f"ephemeral_{ttl}_input_tokens": cached - read}
            }
            content = [{"type": "thinking", "thinking": some(500)}] * chance.randrange(2) + [
                {"type": "text", "text": some(200)}
            ]
            content += [
                {"type": "tool_use", "id": f"toolu_{number:x}", "name": "Read", "input": {"path": some(70)}}
            ] * bool(tools_left)
            for block in content:
                at += chance.uniform(1, 5)
                message = {
                    "model": "claude-opus-4-6",
                    "id": f"msg_{number:x}",
                    "type": "message",
                    "role": "assistant",
                    "content": [block],
                }
                yield (
                    "assistant",
                    at,
                    message | {"usage": usage | {"output_tokens": 250}},
                    {"requestId": f"req_{number:x}"},
                )
            if tools_left:
                result = {"tool_use_id": f"toolu_{number:x}", "type": "tool_result", "content": some(3700)}
                yield (
                    "user",
                    at + 0.5,
                    {"role": "user", "content": [result]},
                    {"toolUseResult": {"stdout": result["content"]}},
                )
            read = cached


def repeat_history(folder, megabytes, sample):
    """Copies another Claude folder's transcripts again and again, each time as new sessions with new requests."""
    originals = sorted((sample / "projects").rglob("*.jsonl"))
    written = 0
    for lap, original in ((lap, original) for lap in itertools.count() for original in originals):
        if written >= megabytes * 1e6:
            break
        name = re.sub(SESSION_ID, f"{lap:08x}", str(original.relative_to(sample)))
        data = re.sub(rb'"(msg|req)_', rb'"\1_%dx' % lap, original.read_bytes())
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        written += (folder / name).write_bytes(re.sub(SESSION_ID.encode(), b"%08x" % lap, data))
