"""Sorts losses into four kinds, and says in plain words why each rewrite happened."""

from enum import StrEnum

from tray_app.audit.summary import Rewrite, WaitingOn
from tray_app.core.misses import Cause


class Kind(StrEnum):
    """The parts of the one total."""

    EXPIRY = "expiry"
    MISS = "miss"
    SUBAGENT_EXPIRY = "subagent_expiry"
    SUBAGENT_MISS = "subagent_miss"


KIND_NAMES = {
    Kind.EXPIRY: "Expired in a pause",
    Kind.MISS: "Missed before expiry",
    Kind.SUBAGENT_EXPIRY: "Sub-agents: expired",
    Kind.SUBAGENT_MISS: "Sub-agents: missed",
}

_PLAINER_WAITS = {WaitingOn.WAKE: "an automatic message", WaitingOn.LIMIT: "a usage limit to reset"}
# For each miss that can be explained: what happened, and what to do if it keeps happening.
_MISSES = {
    "model_changed": ("the model changed", "Keep to one model in a session, or switch right after /clear or /compact"),
    "resumed": ("the session was resumed", "Leave a large session open, and upgrade Claude Code between sessions"),
    "settings_changed": ("a setting changed", "Choose effort and fast mode at the start of a session"),
    "tools_loaded": ("tools were loaded", "Have the tools that a task needs loaded early, while the session is small"),
    "skill_loaded": ("a skill was loaded", "Load the skills that a task needs early, while the session is small"),
    "tools_changed": ("the list of tools changed", "Look for an MCP server that reconnects or changes its tools"),
    "system_changed": ("the system prompt changed", "Look for a plugin, MCP server or gateway that changes it"),
    "messages_changed": ("earlier messages changed", "Look for rewinds, or a gateway that edits the conversation"),
}
_UNEXPLAINED = ("no cause was recorded", "Look at what came just before each, and at any gateway or proxy on the way")


def kind_of(loss: Rewrite) -> Kind:
    if loss.cause is Cause.EXPIRED:
        return Kind.SUBAGENT_EXPIRY if loss.subagent else Kind.EXPIRY
    return Kind.SUBAGENT_MISS if loss.subagent else Kind.MISS


def describe(rewrite: Rewrite) -> str:
    """Such as "Expired while waiting for you"."""
    if rewrite.cause is Cause.COMPACTED:
        what = "written anew after a compaction"
    elif rewrite.cause is Cause.EXPIRED:
        what = f"expired while waiting for {awaited(rewrite.waiting_on)}"
    else:
        what = f"missed: {why_it_missed(rewrite)}"
    return f"Sub-agent {what}" if rewrite.subagent else what.capitalize()


def awaited(waiting_on: WaitingOn) -> str:
    """What follows "waiting for"."""
    return _PLAINER_WAITS.get(waiting_on, waiting_on.value)


def why_it_missed(miss: Rewrite) -> str:
    why, _remedy = _explanation(miss)
    return why


def remedy_for(miss: Rewrite) -> str:
    _why, remedy = _explanation(miss)
    return remedy


def _explanation(miss: Rewrite) -> tuple[str, str]:
    """What the transcript shows comes first, since the server's reason is only the effect of that."""
    return _MISSES.get(miss.cause) or _MISSES.get(miss.server_reason or "") or _UNEXPLAINED
