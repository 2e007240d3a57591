"""Turns the estimates from a history into things to change, ranked by dollars."""

from collections.abc import Sequence
from typing import Any

from tray_app.audit.summary import WhatIf
from tray_app.core.events import Origin
from tray_app.present.wording import plural, sanitise_line

_WORTH_USD = 0.05
_BATCHABLE = (Origin.PEER, Origin.PREFIX, Origin.SCHEDULE, Origin.WATCHER, Origin.OTHER)


def advise(what_if: WhatIf, senders: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """The savings overlap, so they do not add up."""
    candidates = [
        (what_if.main_1h_usd, "Use a 1 h cache for the main thread", '"promptCacheTtl": "1h" in settings.json'),
        (what_if.subagent_1h_usd, "Use a 1 h cache for sub-agents", '"subagentPromptCacheTtl": "1h" in settings.json'),
        (
            what_if.hold_usd,
            f"Hold the cache when you know that you will be back ({plural(what_if.holds, 'pause')})",
            "warmtray install --hold; warmtray hold --until TIME",
        ),
        (
            what_if.fresh_start_usd,
            f"Start afresh for a short question to a large, cold session ({plural(what_if.fresh_starts, 'time')})",
            '"cold_send": "confirm" in cache-countdown.json',
        ),
    ]
    for row in senders:
        if row["origin"] in _BATCHABLE:
            text = f"Batch the wakes from {sanitise_line(row['sender'], 30)} ({row['wakes']}, {row['cold']} cold)"
            scheduled = row["origin"] is Origin.SCHEDULE
            setting = (
                "/loop 50m with a 1 h cache" if scheduled else "send one every 25 to 55 min, if warmtray check SESSION"
            )
            candidates.append((row["batchable_usd"], text, setting))
    return [
        {"estimated_saving_usd": round(usd, 2), "text": text, "setting": setting}
        for usd, text, setting in sorted(candidates, reverse=True)
        if usd >= _WORTH_USD
    ]
