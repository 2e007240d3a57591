"""Reads Claude Code's own settings, from every place that it documents."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from tray_app.claude.layout import json_files
from tray_app.core.holding import IDLE_COMPACTION_TOKENS
from tray_app.files.lenient_json import load_object

Json = dict[str, Any]

_LEAST_IDLE_COMPACTION_TOKENS = 100_000

MANAGED_FOLDER = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": r"C:\Program Files\ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


def managed_settings(claude_dir: str, folder: str = MANAGED_FOLDER) -> list[Json]:
    """What an organisation has set, the weakest source first."""
    main_file = load_object(os.path.join(folder, "managed-settings.json"))
    drop_in_files = sorted(json_files(os.path.join(folder, "managed-settings.d")))
    drop_ins = [load_object(path) for path in drop_in_files if not os.path.basename(path).startswith(".")]
    sent_by_server = load_object(os.path.join(claude_dir, "remote-settings.json"))
    return [main_file, *drop_ins, *_device_policies(), sent_by_server]


def merged(sources: Iterable[Json]) -> Json:
    """The settings that apply. Later sources win, key by key, and so do their variables under "env"."""
    settings: Json = {}
    environment: dict[str, str] = {}
    for source in sources:
        settings |= source
        variables = source.get("env")
        if isinstance(variables, dict):
            environment |= {name: str(value) for name, value in variables.items()}
    return settings | {"env": environment}


def parse_object(text: str) -> Json:
    """Settings that are given as text. Anything but a JSON object sets nothing."""
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _device_policies() -> list[Json]:
    """What device management has set: in the Windows registry, or in a macOS profile."""
    policies: list[Json] = []
    if sys.platform == "win32":
        import winreg

        for hive in (winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE):
            with suppress(OSError), winreg.OpenKey(hive, r"SOFTWARE\Policies\ClaudeCode") as key:
                text, _ = winreg.QueryValueEx(key, "Settings")
                policies.append(parse_object(str(text)))
    elif sys.platform == "darwin":
        import getpass
        import plistlib

        for_everyone = "/Library/Managed Preferences"
        for_this_user = os.path.join(for_everyone, getpass.getuser())
        for folder in (for_everyone, for_this_user):
            path = os.path.join(folder, "com.anthropic.claudecode.plist")
            with suppress(OSError, ValueError), open(path, "rb") as file:
                policies.append(plistlib.load(file))
    return policies


def idle_compaction_tokens(settings: Mapping[str, object], environment: Mapping[str, object]) -> int | None:
    """From what size the client summarises an idle session, by its own settings. None if it never does."""
    if settings.get("idleCompaction") is False or settings.get("autoCompactEnabled") is False:
        return None
    if is_switched_on(environment.get("DISABLE_AUTO_COMPACT")):
        return None
    given = str(environment.get("CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS"))
    if not given.isdecimal():
        return IDLE_COMPACTION_TOKENS
    return max(int(given), _LEAST_IDLE_COMPACTION_TOKENS)


def is_switched_on(variable: object) -> bool:
    """Whether Claude Code takes this value of an environment variable for "on"."""
    return str(variable).strip().lower() in ("1", "true", "yes", "on")
