"""Reads a recording of the real client as one timeline.

As a program it trims recordings into fixtures: recordings.py FOLDER...
"""

import json
import sys
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "recordings"
DROPPED_RECORDS = ("api-request-blob", "api-request-shape", "file-history-snapshot", "attachment")
DROPPED_RECORDS += ("mode", "permission-mode", "last-prompt", "atis-latch", "tools-used", "queue-operation")
HOOK_EVENTS = ("SessionStart", "SessionEnd", "UserPromptSubmit", "Stop", "StopFailure", "Interrupt", "SubagentStop")
HOOK_EVENTS += ("PostModelSwitch",)
DROPPED_KEYS = set(
    """parentUuid uuid promptId userType gitBranch params tail cacheControl requestDigest shapeHash hookInfos hookErrors
    turnPosition turnPromptId server_tool_use output_tokens_details service_tier fallback_credit stop_details modelUsage
    stop_sequence toolUseResult permissionDecision peerFeatures messagingSocketPath procStart pidDomain cost thinking
    last_assistant_message output_style prompt_id effort permission_mode toolUseID failedHookErrorIndexes workspace
    hookAdditionalContext permissionMode requestedModel thread base echoWireToolInputs""".split()  # noqa: SIM905
)


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def timeline(folder):
    """Each entry is [time, kind, name, content]. The first is the start, and those of kind "api" are the mock's."""
    start = float((folder / "timeline.txt").read_text(encoding="utf-8").split()[2])
    files = {path.name: (path, lines(path)) for path in folder.glob("projects/**/*.jsonl")}
    entries = []
    for write in lines(folder / "writes.jsonl"):
        if found := files.get(Path(write["file"]).name):
            entries.append([write["t"], "line", found[0].relative_to(folder).as_posix(), found[1][write["line"] - 1]])
    entries += [[one["t"], "hook", one["ppid"], one["payload"]] for one in lines(folder / "hooks.jsonl")]
    entries += [[one["t"], "statusline", None, one["payload"]] for one in lines(folder / "statusline.jsonl")]
    entries += [[one["t"], "registry", one["file"], one["value"]] for one in lines(folder / "registry.jsonl")]
    entries += [api_entry(one) for one in lines(folder / "api.jsonl") if one.get("marks") and one["tools"]]
    for line in (folder / "timeline.txt").read_text(encoding="utf-8").splitlines():
        if line.endswith(">>> kill -9"):
            entries.append([start + float(line.split()[0]), "kill", None, None])
    return [[start, "start", None, None], *sorted(entries, key=lambda entry: entry[0])]


def api_entry(request):
    """What a request did to the mock's cache. It is named by its session, unless a sub-agent sent it."""
    is_a_subagents = any("agent" in header for header in request["ids"])
    session_id = None if is_a_subagents else request["ids"]["x-claude-code-session-id"]
    *_, last_mark = request["marks"].values()
    ttl = 3600 if last_mark.get("ttl") == "1h" else 300
    usage = {"model": request["model"], "read": request["read"], "write": request["write"], "ttl": ttl}
    return [request["t"], "api", session_id, usage]


def trimmed(value):
    if isinstance(value, dict):
        return {key: trimmed(item) for key, item in value.items() if key not in DROPPED_KEYS}
    if isinstance(value, list):
        return [trimmed(item) for item in value]
    return value[:200] if isinstance(value, str) else value


def is_kept(kind, content):
    if kind == "line":
        return content["type"] not in DROPPED_RECORDS
    return kind != "hook" or content["hook_event_name"] in HOOK_EVENTS


if __name__ == "__main__":
    for recording in map(Path, sys.argv[1:]):
        kept = [
            [round(t, 3), k, name, trimmed(content)]
            for t, k, name, content in timeline(recording)
            if is_kept(k, content)
        ]
        text = "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in kept)
        (FIXTURES / f"{recording.name}.jsonl").write_text(text, encoding="utf-8")
