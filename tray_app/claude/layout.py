"""Knows where Claude Code's files are, and ours beside them.

The hook imports this, so it uses only those parts of the standard library that load at once.
"""

import os
lazy from collections.abc import Iterator

# A file in the state folder is named PREFIX + session id + ".json".
TIMER_PREFIX = "cache-timer-"
STATUS_LINE_PREFIX = "statusline-data-"
STATUS_TEXT_PREFIX = "warmtray-status-"
MOD_PREFIX = "warmtray-mod-"
_PREFIXES_WITH_FACTS = (TIMER_PREFIX, STATUS_LINE_PREFIX, MOD_PREFIX)
_STATE_PREFIXES = (*_PREFIXES_WITH_FACTS, STATUS_TEXT_PREFIX)

TRANSCRIPT_SUFFIX = ".jsonl"
CALLS_NAME = "calls.jsonl.record"
_PROJECTS = "projects"
_REGISTRY = "sessions"
_SUBAGENTS = "subagents"
_AGENT_PREFIX = "agent-"
CALLS_FOLDERS = (_SUBAGENTS, "model-calls")  # from a session's folder down
_CALLS_BELOW_SESSION = os.sep + os.path.join(*CALLS_FOLDERS, CALLS_NAME)

_ID_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")
_LONGEST_ID = 128


def default_claude_dir() -> str:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    return os.path.abspath(os.path.expanduser(folder))


def claude_dir_of(small_file: str) -> str:
    """The Claude folder that a registry entry or a state file is in."""
    return os.path.dirname(os.path.dirname(small_file))


def mod_folder(claude_dir: str) -> str:
    return os.path.join(claude_dir, "warmtray-mod")


def settings_path(claude_dir: str) -> str:
    return os.path.join(claude_dir, "settings.json")


# The session registry: sessions/PID.json


def registry_folder(claude_dir: str) -> str:
    return os.path.join(claude_dir, _REGISTRY)


def registry_path(claude_dir: str, pid: int) -> str:
    return os.path.join(registry_folder(claude_dir), f"{pid}.json")


def registry_files(claude_dir: str) -> list[str]:
    return json_files(registry_folder(claude_dir))


def is_registry_file(path: str) -> bool:
    folder = os.path.dirname(path)
    return path.endswith(".json") and os.path.basename(folder) == _REGISTRY


# What hooks, status lines and mods leave: state/PREFIX-ID.json


def state_folder(claude_dir: str) -> str:
    return os.path.join(claude_dir, "state")


def state_path(claude_dir: str, prefix: str, session_id: object) -> str:
    return os.path.join(state_folder(claude_dir), f"{prefix}{checked_id(session_id)}.json")


def state_files(claude_dir: str) -> list[str]:
    """Every JSON file in the state folder, whichever tool wrote it."""
    return json_files(state_folder(claude_dir))


def state_files_since(claude_dir: str, instant: float) -> list[str]:
    """Those that say something of a session, and were written after that instant."""
    found = []
    for entry in _entries_of(state_folder(claude_dir)):
        try:
            if entry.name.startswith(_PREFIXES_WITH_FACTS) and entry.stat().st_mtime > instant:
                found.append(entry.path)
        except OSError:
            continue  # it has just gone
    return found


def state_prefix(path: str) -> str | None:
    """The kind of state file that has this name, or None if we know of no such kind."""
    name = os.path.basename(path)
    if name.endswith(".json"):
        for prefix in _STATE_PREFIXES:
            if name.startswith(prefix):
                return prefix
    return None


def state_session_id(path: str) -> str:
    """The session id in a state file's name."""
    name = os.path.basename(path).removesuffix(".json")
    return name.removeprefix(state_prefix(path) or "")


def checked_id(session_id: object) -> str:
    """The id, if it is safe as part of a file name. Raises ValueError if not."""
    if isinstance(session_id, str) and 0 < len(session_id) <= _LONGEST_ID and _ID_CHARACTERS.issuperset(session_id):
        return session_id
    raise ValueError("not a session id")


# Transcripts: projects/PROJECT/ID.jsonl, with sub-agents' files below projects/PROJECT/ID/subagents/


def projects_folder(claude_dir: str) -> str:
    return os.path.join(claude_dir, _PROJECTS)


def projects(claude_dir: str) -> list[os.DirEntry[str]]:
    return _entries_of(projects_folder(claude_dir))


def transcripts(claude_dir: str) -> Iterator[str]:
    """The transcripts directly inside each project's folder."""
    for project in projects(claude_dir):
        yield from transcripts_in(project.path)


def transcripts_in(project: str) -> list[str]:
    return [entry.path for entry in _entries_of(project) if entry.name.endswith(TRANSCRIPT_SUFFIX)]


def all_transcript_files(claude_dir: str) -> Iterator[str]:
    """The path of every transcript at any depth, sub-agents' included, and of every file of model calls."""
    top = projects_folder(claude_dir)
    if not os.path.isdir(top):
        return
    # One walk for each project, because a walk follows a link only if it starts there.
    for project in os.listdir(top):
        for folder, _, names in os.walk(os.path.join(top, project)):
            for name in names:
                if name.endswith((TRANSCRIPT_SUFFIX, CALLS_NAME)):
                    yield folder + os.sep + name


def find_transcript(claude_dir: str, session_id: str) -> str | None:
    """Searches the projects, because a project folder's name cannot be worked out from the project's path."""
    name = checked_id(session_id) + TRANSCRIPT_SUFFIX
    for project in projects(claude_dir):
        path = os.path.join(project.path, name)
        if os.path.exists(path):
            return path
    return None


def is_in_a_project(claude_dir: str, path: str) -> bool:
    """Whether the file lies directly inside a project's folder, as a session's transcript does."""
    project = os.path.dirname(path)
    return os.path.dirname(project) == projects_folder(claude_dir)


def transcript_session_id(transcript: str) -> str:
    return os.path.basename(transcript).removesuffix(TRANSCRIPT_SUFFIX)


def session_id_in_name(path: str) -> str:
    """Of a transcript or a state file. For any other file it is a name that no session has."""
    return transcript_session_id(path) if path.endswith(TRANSCRIPT_SUFFIX) else state_session_id(path)


def parent_session_id(path: str) -> str | None:
    """The id in projects/PROJECT/ID/subagents/, if the file is below such a folder."""
    _, _, below_projects = path.rpartition(os.sep + _PROJECTS + os.sep)
    session_folder, _, _ = below_projects.rpartition(os.sep + _SUBAGENTS + os.sep)
    return os.path.basename(session_folder) or None


def is_agent_file(path: str) -> bool:
    """Whether it is a sub-agent's. Older clients kept those beside the session's transcript."""
    return os.path.basename(path).startswith(_AGENT_PREFIX) or parent_session_id(path) is not None


def calls_path(transcript: str) -> str:
    """Where the client records the model calls that mods make in this transcript's session."""
    return transcript.removesuffix(TRANSCRIPT_SUFFIX) + _CALLS_BELOW_SESSION


def transcript_of(calls: str) -> str:
    """The reverse of `calls_path`."""
    return calls.removesuffix(_CALLS_BELOW_SESSION) + TRANSCRIPT_SUFFIX


def json_files(folder: str) -> list[str]:
    return [entry.path for entry in _entries_of(folder) if entry.name.endswith(".json")]


def _entries_of(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
