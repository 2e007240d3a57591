"""Names the files inside a Claude folder."""

import os

TYPE_CHECKING = False  # the hook imports this file, and has no time to import typing
if TYPE_CHECKING:
    from collections.abc import Iterator

TIMER_PREFIX = "cache-timer-"
STATUS_LINE_PREFIX = "statusline-data-"
STATUS_TEXT_PREFIX = "warmtray-status-"
MOD_PREFIX = "warmtray-mod-"
_ID_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")


def default_claude_dir() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def registry_path(claude_dir: str, pid: int) -> str:
    return os.path.join(claude_dir, "sessions", f"{pid}.json")


def registry_files(claude_dir: str) -> list[str]:
    folder = os.path.join(claude_dir, "sessions")
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".json")]
    except OSError:
        return []


def checked_id(session_id: object) -> str:
    """The id, if it is safe as part of a file name."""
    if not isinstance(session_id, str) or not 0 < len(session_id) <= 128 or not _ID_CHARACTERS.issuperset(session_id):
        raise ValueError("not a session id")
    return session_id


def state_path(claude_dir: str, prefix: str, session_id: object) -> str:
    return os.path.join(claude_dir, "state", f"{prefix}{checked_id(session_id)}.json")


def projects(claude_dir: str) -> list[os.DirEntry[str]]:
    return entries_of(os.path.join(claude_dir, "projects"))


def transcripts(claude_dir: str) -> "Iterator[os.DirEntry[str]]":
    """Main-thread transcripts. A project folder's name is lossy, so files are found and never computed."""
    for project in projects(claude_dir):
        yield from (entry for entry in entries_of(project.path) if entry.name.endswith(".jsonl"))


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []
