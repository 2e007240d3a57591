"""Tells whether Claude Code would really send its requests through our base URL."""

from collections.abc import Mapping

from tray_app.claude.settings import Json, is_switched_on

BASE_URL = "ANTHROPIC_BASE_URL"
LOOPBACK = "127.0.0.1"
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


def why_no_proxy(settings: Json, inherited: Mapping[str, str]) -> str | None:
    """What would take the client's requests past us. The settings' variables beat those that it inherits."""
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
    if _would_reach_us_by_proxy(environment, from_settings):
        return "your Claude Code settings set NO_PROXY without 127.0.0.1"
    if environment.get("NODE_TLS_REJECT_UNAUTHORIZED") == "0":
        return "NODE_TLS_REJECT_UNAUTHORIZED is 0, and the proxy always checks certificates"
    return None


def _would_reach_us_by_proxy(environment: Mapping[str, str], from_settings: Mapping[str, str]) -> bool:
    """We add our address to NO_PROXY, but a NO_PROXY in the settings would replace ours."""
    if not (proxy_setting(environment, "https") or proxy_setting(environment, "http")):
        return False
    direct_hosts = proxy_setting(from_settings, "no")
    return direct_hosts not in ("", "*") and LOOPBACK not in direct_hosts


def proxy_setting(environment: Mapping[str, str], kind: str) -> str:
    """The value of http_proxy, https_proxy or no_proxy, in either case. Empty if it is not set."""
    value = environment.get(f"{kind}_proxy") or environment.get(f"{kind.upper()}_PROXY", "")
    return ",".join(value.split())  # the client also takes a list with spaces
