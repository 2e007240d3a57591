"""Puts the hold's mod into a Claude folder, takes it out again, and says why it does not load."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from typing import Any

from tray_app.claude.settings import managed_settings, merged
from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled
from tray_app.files.lenient_json import load_object
from tray_app.host import children
from tray_app.install.programs import Version
from tray_app.storage.names import HOLDS
from tray_app.storage.paths import Paths

Json = dict[str, Any]

MARKETPLACE, PLUGIN = "warmtray", "warmtray@warmtray"
OLDEST_CLIENT = (2, 1, 345)
RELOAD_ADVICE = (
    "Type /reload-plugins in it. Mods do not load under --safe-mode or a project's disableAllHooks, "
    "and one in a container or in WSL needs a warmtray of its own."
)
SUMMARY_ADVICE = 'To hold a large session for longer, set "idleCompaction": false in settings.json.'
_SETUP = "setup.json"
_SHIPPED = (".claude-plugin/plugin.json", ".claude-plugin/marketplace.json", "hooks/hooks.json", "hooks/register.js")
_GUARD = "cc-plugin-sec-default@builtin"  # the client's own plugin that applies an organisation's rules for mods


def folder_in(claude_dir: str) -> str:
    return os.path.join(claude_dir, "warmtray-mod")


def is_current(paths: Paths, claude_dir: str) -> bool:
    return all(_content(path) == content for path, content in _files(paths, claude_dir).items())


def copy_in(paths: Paths, claude_dir: str) -> None:
    for path, content in _files(paths, claude_dir).items():
        write_atomic(path, content)


def load_in_open_sessions(claude_dir: str) -> bool:
    """settings.json alone is enough for sessions that start later. The client's own commands reach the open ones."""
    return _plugin_command(claude_dir, "marketplace", "add", folder_in(claude_dir)) and _plugin_command(
        claude_dir, "install", PLUGIN
    )


def remove(claude_dir: str) -> None:
    """An open session keeps the mod in memory, where it does nothing once its setup.json is gone."""
    folder = folder_in(claude_dir)
    if MARKETPLACE in load_object(os.path.join(claude_dir, "plugins", "known_marketplaces.json")):
        _plugin_command(claude_dir, "uninstall", PLUGIN)
        _plugin_command(claude_dir, "marketplace", "remove", MARKETPLACE)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.rmtree(os.path.join(claude_dir, "plugins", "cache", MARKETPLACE), ignore_errors=True)


def why_it_cannot_load(claude_dir: str, client: Version | None) -> tuple[str, str] | None:
    """The cause, and what to do. None if nothing that we can see stands in its way."""
    own = load_object(os.path.join(claude_dir, "settings.json"))
    managed = merged(managed_settings(claude_dir))
    use_the_proxy = "Ask your administrator to allow it. With an API key, `warmtray run` works without it."
    guard_options = _member(managed, "pluginConfigs", _GUARD, "options") or {}
    for key in ("disableAllHooks", "allowManagedHooksOnly", "allowManagedModsOnly"):
        if managed.get(key) or _member(guard_options, key):
            return f"your organisation switches off users' mods, with {key}", use_the_proxy
    if _member(managed, "enabledPlugins", PLUGIN) is False:
        return "your organisation has disabled the warmtray plugin", use_the_proxy
    if client and client < OLDEST_CLIENT:
        return (
            f"the mod needs Claude Code {_dotted(OLDEST_CLIENT)}, and this is {_dotted(client)}",
            "Run `claude update`.",
        )
    if own.get("disableAllHooks"):
        return "disableAllHooks switches mods off too", "Remove that key from settings.json."
    enabled = _member(own, "enabledPlugins", PLUGIN)
    if enabled is False:
        return "the warmtray plugin is disabled", f"Run `claude plugin enable {PLUGIN}`."
    command = load_object(os.path.join(folder_in(claude_dir), _SETUP)).get("command")
    if not enabled or not command:
        return "holding is not set up", "Run `warmtray install --hold`."
    if not os.path.exists(command[0]):
        return f"the mod runs {command[0]}, which is gone", "Run `warmtray install` again."
    return None


def _files(paths: Paths, claude_dir: str) -> dict[str, bytes]:
    folder = folder_in(claude_dir)
    setup = {
        "command": [sys.executable, "-P", "-m", "tray_app.hold.answers", claude_dir],
        # Claude Code may not have the variables that this shell finds our state folder by.
        "env": {"WARMTRAY_HOME": os.path.abspath(paths.state())},
        "holds": os.path.abspath(paths.state(HOLDS)),
        "state": os.path.join(claude_dir, "state"),
    }
    files = {os.path.join(folder, name): _content(bundled("hooks", "mod", name)) for name in _SHIPPED}
    return files | {os.path.join(folder, _SETUP): json.dumps(setup, indent=2).encode()}


def _content(path: str) -> bytes:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return b""


def _plugin_command(claude_dir: str, *arguments: str) -> bool:
    program = shutil.which("claude")
    if program is None:
        return False
    environment = dict(os.environ)
    # With the variable set, the client looks for its .claude.json inside the folder, and not beside it.
    if environment.get("CLAUDE_CONFIG_DIR") or claude_dir != os.path.abspath(os.path.expanduser("~/.claude")):
        environment["CLAUDE_CONFIG_DIR"] = claude_dir
    try:
        return children.run([program, "plugin", *arguments], timeout=30, environment=environment).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _member(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
