"""Turns the estimates from a history into things to change, ranked by dollars.

Every estimate knows what happened next, which the user will not. So each saving is an upper bound.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from tray_app.audit.causes import remedy_for, why_it_missed
from tray_app.audit.figures import RewriteItem, grouped
from tray_app.audit.report import Advice, Estimates, SenderWakes
from tray_app.audit.set_up import SetUp
from tray_app.core.events import Origin
from tray_app.core.misses import Cause
from tray_app.present.wording import dollars, plural, sanitise_line

WORTH_USD = 0.05
_MOST_ABOUT_MISSES = 2
# The wakes whose pace the user can change.
_BATCHABLE = (Origin.PEER, Origin.PREFIX, Origin.SCHEDULE, Origin.WATCHER, Origin.OTHER)


def advise(
    estimates: Estimates, senders: Iterable[SenderWakes], losses: Iterable[RewriteItem], set_up: SetUp
) -> list[Advice]:
    """What is worth changing, the largest saving first. The savings overlap, so they do not add up."""
    candidates = [
        *_about_1h_caches(estimates, set_up),
        *_about_pauses(estimates, set_up),
        *_about_repeated_misses(losses),
        *(_about_batching(sender) for sender in senders if sender.origin in _BATCHABLE),
    ]
    return [
        replace(advice, estimated_saving_usd=round(advice.estimated_saving_usd, 2))
        for advice in _largest_first(candidates)
        if advice.estimated_saving_usd >= WORTH_USD
    ]


def already_set_up(estimates: Estimates, set_up: SetUp) -> list[str]:
    """What would be advised, had the user not done it."""
    changes = [
        ("a 1 h cache for the main thread", estimates.main_1h_usd, not set_up.lacking_main_1h),
        ("a 1 h cache for sub-agents", estimates.subagent_1h_usd, not set_up.lacking_subagent_1h),
        ("holding", estimates.hold_usd, set_up.can_hold),
        ("the stop before a cold send", estimates.fresh_start_usd, set_up.settings.cold_send == "confirm"),
    ]
    return [name for name, saving_usd, is_done in changes if is_done and saving_usd >= WORTH_USD]


def _largest_first(advice: Iterable[Advice]) -> list[Advice]:
    return sorted(advice, key=lambda one: one.estimated_saving_usd, reverse=True)


def _about_1h_caches(estimates: Estimates, set_up: SetUp) -> Iterator[Advice]:
    changes = [
        ("the main thread", "promptCacheTtl", estimates.main_1h_usd, set_up.lacking_main_1h),
        ("sub-agents", "subagentPromptCacheTtl", estimates.subagent_1h_usd, set_up.lacking_subagent_1h),
    ]
    for whom, key, saving_usd, files in changes:
        if files:
            yield Advice(
                estimated_saving_usd=saving_usd,
                text=f"Use a 1 h cache for {whom}",
                detail="It outlasts pauses that a 5 min cache does not. Its dearer writes are allowed for.",
                setting=f'"{key}": "1h" in {" and ".join(files)}',
            )


def _about_pauses(estimates: Estimates, set_up: SetUp) -> Iterator[Advice]:
    settings = set_up.settings
    if not set_up.can_hold:
        limits = f"{plural(settings.hold_max_pings, 'ping')} in a row and {dollars(settings.warm_budget_usd)} a day"
        yield Advice(
            estimated_saving_usd=estimates.hold_usd,
            text="Hold the cache when you know that you will be back",
            detail=(
                f"Small requests (pings) could have bridged {plural(estimates.holds, 'pause')} within your limits of "
                f"{limits}. A hold that you do not return to only costs money."
            ),
            setting="warmtray install --hold; warmtray hold --all --until 14:00",
        )
    if settings.cold_send != "confirm":
        yield Advice(
            estimated_saving_usd=estimates.fresh_start_usd,
            text="Start afresh for a short question to a large session that has expired",
            detail=(
                f"You paid to rewrite one, and soon left again, {plural(estimates.fresh_starts, 'time')}. "
                "This setting stops such a prompt once, and shows the cost."
            ),
            setting=f'"cold_send": "confirm" in {set_up.config_file}',
        )


def _about_repeated_misses(losses: Iterable[RewriteItem]) -> list[Advice]:
    misses = [item for item in losses if item.rewrite.cause is not Cause.EXPIRED]
    by_reason = grouped(misses, lambda item: why_it_missed(item.rewrite))
    advice = [_about_misses(items) for items in by_reason.values() if len(items) > 1]
    return _largest_first(advice)[:_MOST_ABOUT_MISSES]


def _about_misses(misses: Sequence[RewriteItem]) -> Advice:
    """About misses that have one reason."""
    by_session = grouped(misses, lambda item: item.session_id)
    worst_id = max(by_session, key=lambda session_id: _cost_usd(by_session[session_id]))
    miss = misses[0].rewrite
    return Advice(
        estimated_saving_usd=_cost_usd(misses),
        text=f"Look into {len(misses):,} misses where {why_it_missed(miss)}",
        detail=f"The cache had not expired. {remedy_for(miss)}.",
        setting="",
        session_id=worst_id,
    )


def _cost_usd(items: Iterable[RewriteItem]) -> float:
    return sum(item.rewrite.cost_usd or 0 for item in items)


def _about_batching(sender: SenderWakes) -> Advice:
    is_scheduled = sender.origin is Origin.SCHEDULE
    return Advice(
        estimated_saving_usd=sender.batchable_usd,
        text=f"Batch the messages from {sanitise_line(sender.sender, 30)}",
        detail=(
            f"They started {plural(sender.wakes, 'turn')}, and {sender.cold:,} of those found no cache. "
            "With a 1 h cache, one message every 25 to 55 minutes keeps it warm with the fewest turns."
        ),
        setting="/loop 50m, with a 1 h cache" if is_scheduled else "",
    )
