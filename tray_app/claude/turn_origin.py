"""Tells who opened a turn, from the user record that began it."""

import re

from tray_app.claude.records import Record
from tray_app.core.events import Origin

_HEAD = 2000


def opener(record: Record, text: str, prefixes: tuple[str, ...], has_goal: bool) -> tuple[Origin, str] | None:
    """The origin and sender, or None for a record that opens no turn.

    No one field is enough: each is absent in some versions, and peer and cron turns are marked `isMeta`.
    """
    source, head = record.origin, text[:_HEAD]
    kind = (source and source.kind) or record.turnOrigin or "human"
    if kind.startswith("task") or head.startswith("<task-notification"):
        return Origin.WATCHER if "<event>" in head else Origin.TASK, ""
    if kind == "peer" or head.startswith(("<cross-session-message", "Another Claude session sent a message")):
        named = re.search(r'from-name="([^"]+)"', head) or re.search(r'\bfrom="([^"]+)"', head)
        return Origin.PEER, (source and source.name) or (named and named[1]) or (source and source.address) or ""
    if "goal" in kind + (record.wakeupSource or "") or (record.isMeta and head.lower().startswith("goal check")):
        return Origin.GOAL, ""
    if record.turnOrigin == "scheduled" or record.scheduledTaskId or record.wakeupSource:
        return Origin.SCHEDULE, "/loop" if record.wakeupSource == "loop_wakeup" else "cron"
    if head.startswith("Stop hook feedback"):
        return (Origin.GOAL, "") if has_goal else (Origin.OTHER, "Stop hook")
    if head.startswith("<ci-monitor-event"):
        return Origin.WATCHER, ""
    if kind not in ("human", "sdk"):
        return Origin.OTHER, kind
    if record.isMeta:
        return None
    return next(((Origin.PREFIX, prefix) for prefix in prefixes if head.startswith(prefix)), (Origin.PERSON, ""))
