"""Adds our entries to Claude Code's settings, and takes them out again, as plain values.

Under "hooks" each event has a list of groups, and each group has a list of entries under its own "hooks".
An entry has a "command", and so does "statusLine".
"""

import copy
import sys
from collections.abc import Iterator
from typing import Any

from tray_app.files.bundled import bundled
from tray_app.files.jsonfile import FileProblem, read_json
from tray_app.install.command_lines import command_line
from tray_app.install.mod import MARKETPLACE, PLUGIN
from tray_app.install.our_commands import HOOK, STATUS_LINE, WAITER, path_if_it_runs, runs_any, users_spelling, wraps
from tray_app.install.programs import Version, own_program, parse_version
from tray_app.install.status_line_command import arguments_of, status_line_command

Json = dict[str, Any]

_FILLED = ("hooks", "statusLine", "extraKnownMarketplaces", "enabledPlugins")  # the members that we add to
_REFRESH_SECONDS = 10
_ARGS_SINCE = (2, 1, 139)  # from this client on, a hook that has "args" is run with no shell


def with_ours(settings: Json, client: Version | None, *, status_line: bool, mod_folder: str | None) -> Json:
    """The settings with our entries, brought up to date. A status line that was installed before stays."""
    _refuse_additions(settings)
    result = copy.deepcopy(settings)
    _add_hooks(result, client)
    is_inside_theirs = wraps(STATUS_LINE, settings.get("statusLine"))
    if our_status_line(settings) or (status_line and not is_inside_theirs):
        _add_status_line(result)
    if mod_folder:
        _add_mod(result, mod_folder)
    return result


def without_ours(settings: Json, original: Json) -> Json:
    """The settings without our entries. `original` is their `outline` from before the install."""
    _refuse_additions(settings)
    result = copy.deepcopy(settings)
    if installed(settings, HOOK) or installed(settings, WAITER):
        _remove_hooks(result, original)
    if our_status_line(settings):
        _remove_status_line(result, original)
    _remove_mod(result, original)
    return result


def outline(settings: Json) -> Json:
    """Which members the user had that `without_ours` would take for ours. It holds none of their text."""
    result = {key: settings[key] for key in _FILLED if key in settings and not settings[key]}
    hooks = settings.get("hooks")
    if hooks and isinstance(hooks, dict):
        our_events = read_json(bundled("hooks", "hooks.json"))["hooks"]
        result["hooks"] = {event: hooks[event] for event in our_events if event in hooks and not hooks[event]}
        if not result["hooks"]:
            del result["hooks"]
    line = settings.get("statusLine")
    if isinstance(line, dict) and "refreshInterval" in line:
        result["statusLine"] = {"refreshInterval": _REFRESH_SECONDS}
    return result


def hook_entries(settings: Json) -> list[Any]:
    return [entry for groups in _hooks(settings).values() for entry in _entries(groups)]


def wrapped_by_user(settings: Json) -> list[str]:
    """The events, and the status line, where a command of the user's own runs our program. We change none of those."""
    places = [event for event, groups in _hooks(settings).items() if _has_wrapped_hook(groups)]
    if wraps(STATUS_LINE, settings.get("statusLine")):
        places.append("statusLine")
    return places


def installed(settings: Json, program: str) -> dict[str, str]:
    """Each event that runs this program of ours, with the program's path."""
    found = {}
    for event, groups in _hooks(settings).items():
        for entry in _entries(groups):
            if path := path_if_it_runs(program, entry):
                found[event] = path
    return found


def our_status_line(settings: Json) -> str | None:
    """The path of the status line's program, if that is ours."""
    return path_if_it_runs(STATUS_LINE, settings.get("statusLine"))


def holds_sessions(settings: Json) -> bool:
    """Whether an install has set up holding in these settings."""
    return PLUGIN in _object(settings, "enabledPlugins") or bool(installed(settings, WAITER))


def _has_wrapped_hook(groups: list[Any] | None) -> bool:
    return any(wraps(HOOK, entry) for entry in _entries(groups))


def _add_hooks(settings: Json, client: Version | None) -> None:
    wanted = _wanted_hooks(settings, client)
    hooks = _hooks(settings)
    for event in dict.fromkeys((*hooks, *wanted)):
        groups = hooks.get(event) or []
        theirs = _without_our_hooks(groups)
        ours_now = [group for group in groups if group not in theirs]
        ours = wanted.get(event, [])
        if ours_now == ours:
            continue  # which keeps the order that the user has given the groups
        if theirs or ours:
            hooks[event] = theirs + ours
        else:
            del hooks[event]
    settings["hooks"] = hooks


def _wanted_hooks(settings: Json, client: Version | None) -> Json:
    """Our groups for each event that the client knows."""
    shipped = read_json(bundled("hooks", "hooks.json"))
    registered = installed(settings, HOOK)
    wanted = {}
    for event, groups in shipped["hooks"].items():
        since = parse_version(shipped["since"].get(event, ""))
        if since is None:
            is_known = True
        elif client is None:
            is_known = event in registered  # an earlier install could ask the client
        else:
            is_known = client >= since
        present = _hooks(settings).get(event)
        if is_known and not _has_wrapped_hook(present):
            spelling = users_spelling(HOOK, [*_entries(present), *hook_entries(settings)])
            for entry in _entries(groups):
                entry.update({"command": spelling} if spelling else _hook_command(client))
            wanted[event] = groups
    return wanted


def _hook_command(client: Version | None) -> Json:
    program = own_program(HOOK)
    # On Windows the shell may be Git Bash or PowerShell, which quote differently, so we go without one.
    if sys.platform == "win32" and (client is None or client >= _ARGS_SINCE):
        return {"command": program, "args": []}
    return {"command": command_line(program)}


def _remove_hooks(settings: Json, original: Json) -> None:
    hooks = settings["hooks"]
    for event, groups in list(hooks.items()):
        if not groups:
            continue
        hooks[event] = _without_our_hooks(groups)
        if not hooks[event]:
            _drop_emptied(hooks, event, original.get("hooks") or {})
    if not hooks:
        _drop_emptied(settings, "hooks", original)


def _without_our_hooks(groups: list[Any]) -> list[Any]:
    """The user's groups. One that they share with us keeps their entries."""
    result = []
    for group in groups:
        entries = list(_entries([group]))
        theirs = [entry for entry in entries if not runs_any((HOOK, WAITER), entry)]
        if theirs == entries:
            result.append(group)
        elif theirs:
            result.append(group | {"hooks": theirs})
    return result


def _add_status_line(settings: Json) -> None:
    theirs = _users_status_line(settings)
    if not isinstance(theirs, dict) or not isinstance(theirs.get("command", ""), str):
        raise FileProblem('"statusLine" must be an object with a "command"')
    spelling = users_spelling(STATUS_LINE, [settings.get("statusLine")])
    line = theirs | {"type": "command", "command": status_line_command(theirs.get("command"), spelling)}
    line.setdefault("refreshInterval", _REFRESH_SECONDS)
    settings["statusLine"] = line


def _remove_status_line(settings: Json, original: Json) -> None:
    line = _users_status_line(settings)
    had_interval = "refreshInterval" in (original.get("statusLine") or {})
    if line.get("refreshInterval") == _REFRESH_SECONDS and not had_interval:
        del line["refreshInterval"]
    settings["statusLine"] = line
    if "command" not in line:
        _drop_emptied(settings, "statusLine", original)


def _users_status_line(settings: Json) -> Any:
    """The "statusLine" with the user's own command in place of ours, or with none if they had none."""
    line = settings.get("statusLine") or {}
    if not our_status_line(settings):
        return line
    wrapped = arguments_of(line["command"]).wrapped
    if wrapped is None:
        return {key: value for key, value in line.items() if key != "command"}
    return line | {"command": wrapped}


def _add_mod(settings: Json, mod_folder: str) -> None:
    marketplaces = _object(settings, "extraKnownMarketplaces")
    marketplaces[MARKETPLACE] = {"source": {"source": "directory", "path": mod_folder}}
    settings["extraKnownMarketplaces"] = marketplaces
    plugins = _object(settings, "enabledPlugins")
    plugins.setdefault(PLUGIN, True)  # it stays off if the user has disabled it
    settings["enabledPlugins"] = plugins


def _remove_mod(settings: Json, original: Json) -> None:
    for key, our_name in (("extraKnownMarketplaces", MARKETPLACE), ("enabledPlugins", PLUGIN)):
        if our_name in _object(settings, key):
            del settings[key][our_name]
            if not settings[key]:
                _drop_emptied(settings, key, original)


def _drop_emptied(parent: Json, key: str, original_parent: Json) -> None:
    """Drops a member that we have emptied, unless it was there and empty before the install."""
    if key in original_parent and not original_parent[key]:
        parent[key] = original_parent[key]
    else:
        del parent[key]


def _refuse_additions(settings: Json) -> None:
    """Raises if the user has typed something after a command of ours, because those are replaced whole."""
    entries: list[Any] = [settings.get("statusLine"), *hook_entries(settings)]
    for entry in entries:
        if not runs_any((HOOK, WAITER, STATUS_LINE), entry) or "args" in entry:
            continue
        if added := " ".join(arguments_of(entry["command"]).additions):
            place = "the quotes after --wrap" if path_if_it_runs(STATUS_LINE, entry) else "a hook of its own"
            raise FileProblem(f"`{added}` follows warmtray's command and would be lost. Move it into {place}")


def _object(settings: Json, key: str) -> Json:
    member = settings.get(key) or {}
    if not isinstance(member, dict):
        raise FileProblem(f'"{key}" must be an object')
    return member


def _hooks(settings: Json) -> Json:
    hooks = settings.get("hooks") or {}
    if not isinstance(hooks, dict) or not all(isinstance(groups, list | None) for groups in hooks.values()):
        raise FileProblem('"hooks" must be an object with a list for each event')
    return hooks


def _entries(groups: list[Any] | None) -> Iterator[Any]:
    for group in groups or []:
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            yield from group["hooks"]
