"""Names the files inside a Claude folder, and notices when a file changes."""

import os

TIMER_PREFIX = "cache-timer-"
STATUS_LINE_PREFIX = "statusline-data-"
STATUS_TEXT_PREFIX = "warmtray-status-"
MOD_PREFIX = "warmtray-mod-"
_ID_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_")

Stamp = tuple[int, int, int]  # modified (ns), size, inode
# The stamp to keep after a failed read: a lock or a permission can pass with no change to the file.
READ_AGAIN = (0, 0, 0)


def stamp_of(path: str) -> Stamp | None:
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return None
    return info.st_mtime_ns, info.st_size, info.st_ino


def default_claude_dir() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def own_config_path(claude_dir: str) -> str:
    return os.path.join(claude_dir, "cache-countdown.json")


def config_path(claude_dir: str) -> str:
    """The config that applies to a folder: its own, or else the one that it shares."""
    own = own_config_path(claude_dir)
    try:
        with open(sharing_mark(claude_dir), "rb") as file:
            return own if os.path.exists(own) else os.fsdecode(file.read(4096)) or own
    except OSError:
        return own


def sharing_mark(claude_dir: str) -> str:
    """In a folder that was installed into after another. It holds the path of that one's config."""
    return os.path.join(claude_dir, "state", "warmtray-shares-config")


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
