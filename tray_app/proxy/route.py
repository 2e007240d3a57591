"""Tells whether Claude Code would really send its requests through our base URL."""

import os
from collections.abc import Mapping, Sequence
from itertools import pairwise

from tray_app.claude.settings import Json, is_switched_on, managed_settings, merged, parse_object
from tray_app.files.lenient_json import load_object
from tray_app.host.git_roots import find_project

BASE_URL = "ANTHROPIC_BASE_URL"
_PROVIDER_SWITCHES = (
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",
)


def settings_for(command: Sequence[str], claude_dir: str) -> Json:
    """The settings that this command will run under. Their `env` beats the environment that we give it."""
    paths = [
        os.path.join(claude_dir, "settings.json"),
        os.path.join(".claude", "settings.json"),
        os.path.join(".claude", "settings.local.json"),
        os.path.join(find_project(os.getcwd()).root, ".claude", "settings.local.json"),
    ]
    given = [value for flag, value in pairwise(command) if flag == "--settings"]
    given += [word.partition("=")[2] for word in command if word.startswith("--settings=")]
    from_flags = [parse_object(one) if one.lstrip().startswith("{") else load_object(one) for one in given]
    return merged([*map(load_object, paths), *from_flags, *managed_settings(claude_dir)])


def why_no_proxy(settings: Json, inherited: Mapping[str, str]) -> str | None:
    from_settings = settings["env"]
    environment = {**inherited, **from_settings}
    if from_settings.get(BASE_URL):
        return f"your Claude Code settings set {BASE_URL}, which would override ours"
    if settings.get("forceLoginGatewayUrl") or settings.get("forceLoginMethod") == "gateway":
        return "your organisation's settings send Claude Code to its gateway"
    for name in _PROVIDER_SWITCHES:
        if is_switched_on(environment.get(name)):
            return f"{name} is set, and the proxy speaks only to the Anthropic API"
    if environment.get("ANTHROPIC_UNIX_SOCKET"):
        return "ANTHROPIC_UNIX_SOCKET is set, and takes the place of any base URL"
    has_proxy = proxy_setting(environment, "https") or proxy_setting(environment, "http")
    direct = proxy_setting(from_settings, "no")
    if has_proxy and direct and direct != "*" and "127.0.0.1" not in direct:
        return "your Claude Code settings set NO_PROXY without 127.0.0.1"
    if environment.get("NODE_TLS_REJECT_UNAUTHORIZED") == "0":
        return "NODE_TLS_REJECT_UNAUTHORIZED is 0, and the proxy always checks certificates"
    return None


def proxy_setting(environment: Mapping[str, str], kind: str) -> str:
    value = environment.get(f"{kind}_proxy") or environment.get(f"{kind.upper()}_PROXY", "")
    return ",".join(value.split())  # the client also takes a list with spaces
