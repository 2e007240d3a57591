"""Puts the hold's mod into a Claude folder, takes it out again, and says why it does not load."""

import json
import os
import shutil
import subprocess
from typing import Any, NamedTuple

from tray_app.claude.layout import mod_folder, settings_path, state_folder
from tray_app.claude.settings import managed_settings, merged
from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled
from tray_app.files.content import content_of
from tray_app.files.lenient_json import load_object
from tray_app.hold import answers
from tray_app.host import children
from tray_app.install.programs import Version, is_usual_claude_dir
from tray_app.storage.names import HOLDS
from tray_app.storage.paths import Paths

MARKETPLACE = "warmtray"
PLUGIN = "warmtray@warmtray"
OLDEST_CLIENT = (2, 1, 345)
RELOAD_ADVICE = (
    "Type /reload-plugins in it. Mods do not load under --safe-mode or a project's disableAllHooks, "
    "and one in a container or in WSL needs a warmtray of its own."
)
SUMMARY_ADVICE = 'To hold a large session for longer, set "idleCompaction": false in settings.json.'
_SETUP = "setup.json"
_SHIPPED = (".claude-plugin/plugin.json", ".claude-plugin/marketplace.json", "hooks/hooks.json", "hooks/register.js")
_GUARD = "cc-plugin-sec-default@builtin"  # the client's own plugin that applies an organisation's rules for mods


class Obstacle(NamedTuple):
    """What keeps the mod from loading, and what the user can do about it."""

    cause: str
    remedy: str


def is_current(paths: Paths, claude_dir: str) -> bool:
    """Whether the folder's mod is the one that this copy of warmtray would put there."""
    return all(content_of(path) == content for path, content in _files(paths, claude_dir).items())


def copy_in(paths: Paths, claude_dir: str) -> None:
    for path, content in _files(paths, claude_dir).items():
        write_atomic(path, content)


def load_in_open_sessions(claude_dir: str) -> bool:
    """Has the client load the mod now, and returns whether it did. Sessions that start later need no such help."""
    if not _plugin_command(claude_dir, "marketplace", "add", mod_folder(claude_dir)):
        return False
    return _plugin_command(claude_dir, "install", PLUGIN)


def remove(claude_dir: str) -> None:
    """Deletes the mod. An open session keeps it in memory, where it does nothing once its setup.json is gone."""
    plugins_folder = os.path.join(claude_dir, "plugins")
    if MARKETPLACE in load_object(os.path.join(plugins_folder, "known_marketplaces.json")):
        _plugin_command(claude_dir, "uninstall", PLUGIN)
        _plugin_command(claude_dir, "marketplace", "remove", MARKETPLACE)
    shutil.rmtree(mod_folder(claude_dir), ignore_errors=True)
    shutil.rmtree(os.path.join(plugins_folder, "cache", MARKETPLACE), ignore_errors=True)


def why_it_cannot_load(claude_dir: str, client: Version | None) -> Obstacle | None:
    """The first obstacle, or None if we can see none."""
    return _obstacle_in_policy(claude_dir) or _obstacle_in_client(client) or _obstacle_in_set_up(claude_dir)


def _obstacle_in_policy(claude_dir: str) -> Obstacle | None:
    managed = merged(managed_settings(claude_dir))
    remedy = "Ask your administrator to allow it. With an API key, `warmtray run` works without it."
    guard_options = _member(managed, "pluginConfigs", _GUARD, "options")
    for key in ("disableAllHooks", "allowManagedHooksOnly", "allowManagedModsOnly"):
        if managed.get(key) or _member(guard_options, key):
            return Obstacle(f"your organisation switches off users' mods, with {key}", remedy)
    if _member(managed, "enabledPlugins", PLUGIN) is False:
        return Obstacle("your organisation has disabled the warmtray plugin", remedy)
    return None


def _obstacle_in_client(client: Version | None) -> Obstacle | None:
    if client and client < OLDEST_CLIENT:
        cause = f"the mod needs Claude Code {_dotted(OLDEST_CLIENT)}, and this is {_dotted(client)}"
        return Obstacle(cause, "Run `claude update`.")
    return None


def _obstacle_in_set_up(claude_dir: str) -> Obstacle | None:
    settings = load_object(settings_path(claude_dir))
    if settings.get("disableAllHooks"):
        return Obstacle("disableAllHooks switches mods off too", "Remove that key from settings.json.")
    enabled = _member(settings, "enabledPlugins", PLUGIN)
    if enabled is False:
        return Obstacle("the warmtray plugin is disabled", f"Run `claude plugin enable {PLUGIN}`.")
    command = load_object(os.path.join(mod_folder(claude_dir), _SETUP)).get("command")
    if not enabled or not command:
        return Obstacle("holding is not set up", "Run `warmtray install --hold`.")
    python = command[0]
    if not os.path.exists(python):
        return Obstacle(f"the mod runs {python}, which is gone", "Run `warmtray install` again.")
    return None


def _files(paths: Paths, claude_dir: str) -> dict[str, bytes]:
    """What each of the mod's files should hold, by its path."""
    folder = mod_folder(claude_dir)
    files = {os.path.join(folder, name): content_of(bundled("hooks", "mod", name)) for name in _SHIPPED}
    files[os.path.join(folder, _SETUP)] = json.dumps(_setup(paths, claude_dir), indent=2).encode()
    return files


def _setup(paths: Paths, claude_dir: str) -> dict[str, Any]:
    """What the mod needs to know about this machine."""
    return {
        "command": children.module_command(answers.__name__, claude_dir),
        # Claude Code may not have the variables that this shell finds our state folder by.
        "env": {"WARMTRAY_HOME": os.path.abspath(paths.state())},
        "holds": os.path.abspath(paths.state(HOLDS)),
        "state": state_folder(claude_dir),
    }


def _plugin_command(claude_dir: str, *arguments: str) -> bool:
    """Runs `claude plugin` for this folder, and returns whether it worked."""
    program = shutil.which("claude")
    if program is None:
        return False
    environment = dict(os.environ)
    # It is not set without need: with it, the client looks for its .claude.json inside the folder, and not beside it.
    if environment.get("CLAUDE_CONFIG_DIR") or not is_usual_claude_dir(claude_dir):
        environment["CLAUDE_CONFIG_DIR"] = claude_dir
    try:
        done = children.run([program, "plugin", *arguments], timeout=30, environment=environment)
    except OSError, subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def _member(value: Any, *keys: str) -> Any:
    """The value at this path of keys, or None if anything on the way is missing or is no object."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
