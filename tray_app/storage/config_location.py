"""Says which config applies to a Claude folder."""

import os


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
