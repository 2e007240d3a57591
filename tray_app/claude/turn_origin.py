"""Tells who opened a turn, from the user record that began it.

No one field is enough: each is absent in some versions of the client, so the text is looked at too.
"""

import re

from tray_app.claude import prompt_text
from tray_app.claude.records import Record
from tray_app.core.events import Opened, Origin

_HEAD_CHARACTERS = 2000
_TYPED_KINDS = ("human", "sdk")
_CONTINUATION_KINDS = ("auto-continuation", "auto_continuation")


def turn_opened_by(
    record: Record, text: str, at: float, *, wake_prefixes: tuple[str, ...], has_goal: bool
) -> Opened | None:
    """The turn that this record opens, or None if it opens none."""
    head = text[:_HEAD_CHARACTERS]
    kind = _stated_kind(record)
    if wake := _known_wake(record, kind, head, at):
        return wake
    if head.startswith(prompt_text.STOP_HOOK_FEEDBACK):
        # A goal keeps its session going through a Stop hook.
        return Opened(at, Origin.GOAL) if has_goal else Opened(at, Origin.OTHER, "Stop hook")
    if kind not in _TYPED_KINDS:
        return Opened(at, Origin.OTHER, kind)
    if record.isMeta:  # a note from the client. It is asked last, because peers' and cron's prompts have it too.
        return None
    if prefix := prompt_text.wake_prefix_of(head, wake_prefixes):
        return Opened(at, Origin.PREFIX, prefix)
    return Opened(at, Origin.PERSON)


def is_marked_as_typed(record: Record) -> bool:
    """Whether the client itself says that a person typed the prompt. A script's prompt has no such mark."""
    if record.origin and record.origin.kind:
        return record.origin.kind == "human"
    return record.turnOrigin == "human"


def _known_wake(record: Record, kind: str, head: str, at: float) -> Opened | None:
    if kind in _CONTINUATION_KINDS:
        return Opened(at, Origin.CONTINUATION)
    if kind.startswith("task") or head.startswith(prompt_text.TASK_NOTICE):
        return Opened(at, Origin.WATCHER if "<event>" in head else Origin.TASK)
    if kind == "peer" or head.startswith(prompt_text.PEER_MESSAGES):
        return Opened(at, Origin.PEER, _peer_name(record, head))
    if _is_goal_check(record, kind, head):
        return Opened(at, Origin.GOAL)
    if record.turnOrigin == "scheduled" or record.scheduledTaskId or record.wakeupSource:
        return Opened(at, Origin.SCHEDULE, "/loop" if record.wakeupSource == "loop_wakeup" else "cron")
    if head.startswith(prompt_text.CI_EVENT):
        return Opened(at, Origin.WATCHER)
    if head.startswith(prompt_text.CHANNEL_MESSAGE):
        return Opened(at, Origin.OTHER, "channel")
    return None


def _stated_kind(record: Record) -> str:
    if record.origin and record.origin.kind:
        return record.origin.kind
    return record.turnOrigin or "human"


def _is_goal_check(record: Record, kind: str, head: str) -> bool:
    if "goal" in kind or "goal" in (record.wakeupSource or ""):
        return True
    return bool(record.isMeta) and head.lower().startswith(prompt_text.GOAL_CHECK)


def _peer_name(record: Record, head: str) -> str:
    """The sending session's name, or else its address."""
    stated = record.origin
    if stated and stated.name:
        return stated.name
    in_text = re.search(r'(?:from-name|teammate_id)="([^"]+)"', head) or re.search(r'\bfrom="([^"]+)"', head)
    if in_text:
        return in_text[1]
    if stated and stated.address:
        return stated.address
    return ""
