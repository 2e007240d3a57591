"""Reads Claude Code's own settings, from every place that it documents."""

import glob
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from tray_app.core.holding import IDLE_COMPACTION_TOKENS
from tray_app.files.lenient_json import load_object

Json = dict[str, Any]

_LEAST_IDLE_COMPACTION_TOKENS = 100_000

MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


def managed_settings(claude_dir: str, folder: str = MANAGED_FOLDER) -> list[Json]:
    """What an organisation has set, the weakest first. The last is the client's copy of what its server sent."""
    drop_ins = sorted(glob.glob(os.path.join(glob.escape(folder), "managed-settings.d", "*.json")))
    files = [load_object(path) for path in (os.path.join(folder, "managed-settings.json"), *drop_ins)]
    return [*files, *_device_policies(), load_object(os.path.join(claude_dir, "remote-settings.json"))]


def merged(sources: Iterable[Json]) -> Json:
    """Later ones win, key by key, and so do their variables under "env"."""
    result: Json = {"env": {}}
    for source in sources:
        variables = source.get("env")
        environment = result["env"] | (variables if isinstance(variables, dict) else {})
        result |= source
        result["env"] = {name: str(value) for name, value in environment.items()}
    return result


def parse_object(text: str) -> Json:
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _device_policies() -> Iterator[Json]:
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with suppress(OSError), winreg.OpenKey(hive, r"SOFTWARE\Policies\ClaudeCode") as key:
                yield parse_object(str(winreg.QueryValueEx(key, "Settings")[0]))
    elif sys.platform == "darwin":
        import getpass
        import plistlib

        for user in ("", getpass.getuser()):
            path = os.path.join("/Library/Managed Preferences", user, "com.anthropic.claudecode.plist")
            with suppress(OSError, ValueError), open(path, "rb") as file:
                yield plistlib.load(file)
    else:
        yield from ()


def idle_compaction_tokens(settings: Mapping[str, object], environment: Mapping[str, object]) -> int | None:
    """From what size the client summarises an idle session, by its own settings. None if it never does."""
    if settings.get("idleCompaction") is False or settings.get("autoCompactEnabled") is False:
        return None
    if is_switched_on(environment.get("DISABLE_AUTO_COMPACT")):
        return None
    given = str(environment.get("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS"))
    return max(int(given), _LEAST_IDLE_COMPACTION_TOKENS) if given.isdecimal() else IDLE_COMPACTION_TOKENS


def is_switched_on(variable: object) -> bool:
    """As Claude Code reads a switch in its environment."""
    return str(variable).strip().lower() in ("1", "true", "yes", "on")
