"""Turns the estimates from a history into things to change, ranked by dollars."""

from collections.abc import Iterable

from msgspec.structs import astuple, replace

from tray_app.audit.report import Advice, Estimates, SenderWakes
from tray_app.core.events import Origin
from tray_app.present.wording import plural, sanitise_line

_WORTH_USD = 0.05
# The wakes whose pace the user can change.
_BATCHABLE = (Origin.PEER, Origin.PREFIX, Origin.SCHEDULE, Origin.WATCHER, Origin.OTHER)


def advise(what_if: Estimates, senders: Iterable[SenderWakes]) -> list[Advice]:
    """What is worth changing, the largest saving first. The savings overlap, so they do not add up."""
    candidates = _about_settings(what_if)
    candidates += [_about_batching(sender) for sender in senders if sender.origin in _BATCHABLE]
    candidates.sort(key=astuple, reverse=True)
    return [
        replace(advice, estimated_saving_usd=round(advice.estimated_saving_usd, 2))
        for advice in candidates
        if advice.estimated_saving_usd >= _WORTH_USD
    ]


def _about_settings(what_if: Estimates) -> list[Advice]:
    return [
        Advice(
            estimated_saving_usd=what_if.main_1h_usd,
            text="Use a 1 h cache for the main thread",
            setting='"promptCacheTtl": "1h" in settings.json',
        ),
        Advice(
            estimated_saving_usd=what_if.subagent_1h_usd,
            text="Use a 1 h cache for sub-agents",
            setting='"subagentPromptCacheTtl": "1h" in settings.json',
        ),
        Advice(
            estimated_saving_usd=what_if.hold_usd,
            text=f"Hold the cache when you know that you will be back ({plural(what_if.holds, 'pause')})",
            setting="warmtray install --hold; warmtray hold --until TIME",
        ),
        Advice(
            estimated_saving_usd=what_if.fresh_start_usd,
            text=f"Start afresh for a short question to a large, cold session ({plural(what_if.fresh_starts, 'time')})",
            setting='"cold_send": "confirm" in cache-countdown.json',
        ),
    ]


def _about_batching(sender: SenderWakes) -> Advice:
    if sender.origin is Origin.SCHEDULE:
        setting = "/loop 50m with a 1 h cache"
    else:
        setting = "send one every 25 to 55 min, if warmtray check SESSION"
    return Advice(
        estimated_saving_usd=sender.batchable_usd,
        text=f"Batch the wakes from {sanitise_line(sender.sender, 30)} ({sender.wakes}, {sender.cold} cold)",
        setting=setting,
    )
