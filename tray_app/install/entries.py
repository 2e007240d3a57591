"""Adds our entries to Claude Code's settings, and takes them out again, as plain values."""

import copy
import re
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from tray_app.claude.shell import client_shell
from tray_app.files.bundled import bundled
from tray_app.files.jsonfile import FileProblem, read_json
from tray_app.install.mod import MARKETPLACE, PLUGIN
from tray_app.install.programs import Version, own_program, parse_version

Json = dict[str, Any]

HOOK, STATUS_LINE = "warmtray-hook", "warmtray-statusline"
# Release 0.2.0 held sessions through this hook. Its program is gone, so an entry that was left would fail at each turn.
WAITER = "warmtray-waiter"
_REFRESH_SECONDS = 10
_EXEC_FORM_SINCE = (2, 1, 139)


def with_ours(settings: Json, client: Version | None, *, status_line: bool, mod_folder: str | None) -> Json:
    """A status line that was installed before stays installed."""
    _refuse_additions(settings)
    listed = read_json(bundled("hooks", "hooks.json"))
    wanted: Json = {}
    for event, groups in listed["hooks"].items():
        since = parse_version(listed["since"].get(event, ""))
        if not since or (client >= since if client else event in installed(settings, HOOK)):
            for entry in (entry for group in groups for entry in group["hooks"]):
                entry.update(_command(HOOK, client))
            wanted[event] = groups

    result = copy.deepcopy(settings)
    result["hooks"] = hooks = _hooks(result)
    for event in dict.fromkeys((*hooks, *wanted)):
        groups, ours = hooks.get(event) or [], wanted.get(event, [])
        theirs = _without_our_hooks(groups)
        if [group for group in groups if group not in theirs] != ours:
            hooks[event] = theirs + ours
            if not hooks[event]:
                del hooks[event]
    if status_line or our_status_line(settings):
        line = _unwrapped(settings["statusLine"]) if our_status_line(settings) else settings.get("statusLine") or {}
        if not isinstance(line, dict) or not isinstance(line.get("command", ""), str):
            raise FileProblem('"statusLine" must be an object with a "command"')
        command = _command_line(STATUS_LINE, *(("--wrap", line["command"]) if line.get("command") else ()))
        result["statusLine"] = line | {"type": "command", "command": command}
        result["statusLine"].setdefault("refreshInterval", _REFRESH_SECONDS)
    if mod_folder:
        marketplace = {"source": {"source": "directory", "path": mod_folder}}
        result["extraKnownMarketplaces"] = _object(result, "extraKnownMarketplaces") | {MARKETPLACE: marketplace}
        result["enabledPlugins"] = _object(result, "enabledPlugins")
        result["enabledPlugins"].setdefault(PLUGIN, True)  # it stays off if the user has disabled it
    return result


def holds_sessions(settings: Json) -> bool:
    """Whether an earlier install set up holding."""
    return PLUGIN in _object(settings, "enabledPlugins") or bool(installed(settings, WAITER))


def without_ours(settings: Json, original: Json) -> Json:
    """`original` says which empty lists and defaults were the user's own."""
    _refuse_additions(settings)
    result = copy.deepcopy(settings)
    if installed(settings, HOOK) or installed(settings, WAITER):
        hooks = result["hooks"]
        for event, groups in list(hooks.items()):
            if theirs := _without_our_hooks(groups or []):
                hooks[event] = theirs
            elif groups:
                _restore(hooks, event, original.get("hooks") or {})
        if not hooks:
            _restore(result, "hooks", original)
    if our_status_line(settings):
        result["statusLine"] = line = _unwrapped(settings["statusLine"])
        line_before = original.get("statusLine") or {}
        if line.get("refreshInterval") == _REFRESH_SECONDS and "refreshInterval" not in line_before:
            del line["refreshInterval"]
        if "command" not in line:
            _restore(result, "statusLine", original)
    for key, ours in (("extraKnownMarketplaces", MARKETPLACE), ("enabledPlugins", PLUGIN)):
        if ours in _object(result, key):
            del result[key][ours]
            if not result[key]:
                _restore(result, key, original)
    return result


def installed(settings: Json, program: str) -> dict[str, str]:
    """Each event that runs this program of ours, with the program's path."""
    return {
        event: path
        for event, groups in _hooks(settings).items()
        for entry in _entries(groups or [])
        if (path := _program(entry, program))
    }


def our_status_line(settings: Json) -> str | None:
    """The program's path, if it is ours."""
    return _program(settings.get("statusLine"), STATUS_LINE)


def _refuse_additions(settings: Json) -> None:
    """Our commands are replaced whole, which would lose what the user has typed after one."""
    hooks = (entry for groups in _hooks(settings).values() for entry in _entries(groups or []))
    for entry in (settings.get("statusLine", {}), *hooks):
        if any(_program(entry, name) for name in (HOOK, WAITER, STATUS_LINE)) and "args" not in entry:
            words = _words(entry["command"])
            if added := " ".join(words[3 if words[1:2] == ["--wrap"] else 1 :]):
                place = "the quotes after --wrap" if STATUS_LINE in words[0] else "a hook of its own"
                raise FileProblem(f"`{added}` follows warmtray's command and would be lost. Move it into {place}")


def _restore(parent: Json, key: str, before: Json) -> None:
    """An emptied member goes, unless it was there and empty to begin with."""
    if key in before and not before[key]:
        parent[key] = before[key]
    else:
        del parent[key]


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


def _entries(groups: list[Any]) -> Iterator[Any]:
    for group in groups:
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            yield from group["hooks"]


def _without_our_hooks(groups: list[Any]) -> list[Any]:
    result = []
    for group in groups:
        entries = list(_entries([group]))
        theirs = [entry for entry in entries if not (_program(entry, HOOK) or _program(entry, WAITER))]
        if theirs == entries:
            result.append(group)
        elif theirs:
            result.append(group | {"hooks": theirs})
    return result


def _program(entry: Any, name: str) -> str | None:
    command = entry.get("command") if isinstance(entry, dict) else None
    if not isinstance(command, str) or name not in command:
        return None
    try:
        path = command if "args" in entry else _words(command)[0]
    except ValueError:
        return None
    return path if re.split(r"[\\/]", path)[-1] in (name, name + ".exe") else None


def _unwrapped(line: Json) -> Json:
    arguments = _words(line["command"])[1:]
    if arguments[:1] == ["--wrap"] and arguments[1:]:
        return line | {"command": arguments[1]}
    return {key: value for key, value in line.items() if key != "command"}


def _command(name: str, client: Version | None) -> Json:
    # On Windows the shell may be Git Bash or PowerShell, which quote differently, so we go without one.
    if sys.platform == "win32" and (client is None or client >= _EXEC_FORM_SINCE):
        return {"command": own_program(name), "args": []}
    return {"command": _command_line(name)}


def _command_line(name: str, *arguments: str) -> str:
    path = own_program(name)
    words = [path.replace("\\", "/") if sys.platform == "win32" else path, *arguments]
    line = shlex.join(words)
    if "'" not in line or client_shell():
        return line
    # PowerShell needs & before a quoted program, and doubles a quote, straight or curly.
    return "& " + " ".join("'" + re.sub("(['‘’‚‛])", r"\1\1", word) + "'" for word in words)


def _words(command: str) -> list[str]:
    # Release 0.1.0 left a POSIX shell's apostrophes in the settings, even for PowerShell.
    if not command.startswith("& ") or "'\"'\"'" in command:
        lexer = shlex.shlex(command.removeprefix("& "), posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        return list(lexer)
    found = re.findall(r"'((?:[^']|'')*)'|(\S+)", command[2:])
    return [bare or re.sub(r"(['‘’‚‛])\1", r"\1", quoted) for quoted, bare in found]
