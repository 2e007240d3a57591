"""The report as a value. Its fields are those of `report --json`, which docs/commands.md describes.

A `cost_usd` or a share is None where no price is known. Instants are ISO times, and days are local ISO dates.
"""

import json

import msgspec
from msgspec import Struct

from tray_app.audit.causes import Kind
from tray_app.audit.summary import WaitingOn
from tray_app.core.events import Origin
from tray_app.core.misses import Cause


class Totals(Struct):
    """What some requests used and cost."""

    requests: int
    input_tokens: int
    output_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    cost_usd: float | None
    unpriced_requests: int
    turns: int
    average_context_tokens: int | None


class GrandTotals(Totals):
    """The totals of the whole report."""

    sessions: int


class ModTotals(Totals):
    """The totals of one plugin's own requests."""

    plugin: str


class ModelTotals(Totals):
    """The totals of one model."""

    model: str
    subagent_requests: int
    lost_total_usd: float | None


class GroupTotals(Totals):
    """The totals of a day, a project or a session, with its main threads' expiries."""

    subagent_requests: int
    expiries: int
    lost_usd: float | None  # to those expiries
    lost_total_usd: float | None  # to every expiry and miss, sub-agents' included


class DayTotals(GroupTotals):
    """The totals of one day."""

    day: str


class ProjectTotals(GroupTotals):
    """The totals of one project."""

    project: str
    root: str


class SessionTotals(GroupTotals):
    """The totals of one session, with its sub-agents."""

    session_id: str
    project: str
    branch: str | None
    first_day: str  # in the period


class Loss(Struct):
    """What some rewrites cost, above the price of hits."""

    count: int
    tokens: int
    cost_usd: float | None
    share_of_spend: float | None


class PartOfTotal(Loss):
    """The losses of one kind that have one explanation."""

    kind: Kind
    text: str


class LossByWait(Loss):
    """The expiries that happened while waiting for one kind of thing."""

    waiting_on: WaitingOn


class LossByCause(Loss):
    """The misses with one cause."""

    cause: Cause


class LossByServerReason(Loss):
    """The misses for which the server gave one reason."""

    server_reason: str


class RepeatedMiss(Loss):
    """A session that missed for one reason more than once, which points to something in how it is run."""

    session_id: str
    project: str
    reason: str  # the server's, or else the cause


class Expiry(Struct):
    """One expiry of a main thread's cache."""

    at: str
    day: str
    session_id: str
    project: str
    tokens: int
    cost_usd: float | None
    waiting_on: WaitingOn
    pause_seconds: float
    ttl_seconds: int


class Expiries(Loss):
    """The main threads' expiries."""

    by_waiting_on: list[LossByWait]
    largest: list[Expiry]


class MissesInsideTtl(Loss):
    """The main threads' misses that were neither an expiry nor a compaction."""

    by_cause: list[LossByCause]
    by_server_reason: list[LossByServerReason]
    repeats: list[RepeatedMiss]


class PauseBar(Struct):
    """The returns after pauses of about one length, under one TTL."""

    ttl_seconds: int
    up_to_seconds: float | None  # None for the last bar
    hits: int
    misses: int


class WakeTotals(Struct):
    """What some turns that no person opened used and cost."""

    wakes: int
    warm: int
    cold: int
    unknown_gap: int
    requests: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float | None
    batchable_usd: float
    unpriced_requests: int
    requests_per_wake: float | None
    share_of_spend: float | None


class SenderWakes(WakeTotals):
    """The wakes from one sender."""

    origin: Origin
    sender: str


class AllWakes(WakeTotals):
    """The wakes from every sender."""

    by_sender: list[SenderWakes]


class Warming(Struct):
    """All None in a report on one project, since warming is not booked by project."""

    warms: int | None = None
    spent_usd: float | None = None
    saved_usd: float | None = None
    net_usd: float | None = None


class Estimates(Struct):
    """What each change would have saved, negative for a loss."""

    main_1h_usd: float
    subagent_1h_usd: float
    hold_usd: float
    holds: int
    fresh_start_usd: float
    fresh_starts: int


class Advice(Struct):
    """One thing to change, and the setting or command that changes it."""

    estimated_saving_usd: float  # an upper bound
    text: str
    detail: str
    setting: str  # empty if there is none
    session_id: str | None = None  # the one to look at first


class ForecastScore(Struct):
    """How often the live clock would have been right about a return after a pause."""

    returns: int
    false_warm: int
    false_cold: int
    wrong: int
    right_share: float | None


class LoggedDay(Struct, kw_only=True):
    """A line of the daily log. A field with a default is one that a stored line may lack."""

    version: int | None = None
    day: str
    requests: int
    input_tokens: int
    output_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    cost_usd: float | None
    unpriced_requests: int | None = None
    turns: int | None = None
    average_context_tokens: int | None = None
    subagent_requests: int | None = None
    expiries: int
    lost_usd: float | None
    lost_total_usd: float | None = None
    wakes: int
    warm: int
    cold: int
    unknown_gap: int
    cold_by_sender: dict[str, int]
    span: tuple[float, float] | None = None  # the Unix times between which it counts
    claude_dirs: list[str]


class DeletedUse(Struct):
    """What the daily log remembers of a day, beyond the record: transcripts that were deleted before there was one."""

    day: str
    requests: int
    cost_usd: float
    lost_total_usd: float
    only_expiries: bool  # an older version logged it, so the loss is only that to main threads' expiries


class PeriodBefore(Struct):
    """The totals of the period before the report's, with what only the daily log remembers."""

    since: str
    until: str
    days_with_use: int
    cost_usd: float
    lost_total_usd: float
    only_expiries: bool  # as in DeletedUse, for some of its days


class Search(Struct):
    """Where the report looked."""

    folders: list[str]
    missing_folders: list[str]
    last_day: str | None  # that has a request of the report's projects; only for an empty or filtered report


class Report(Struct):
    """Everything that the terminal text, the page and the JSON show."""

    since: str | None
    until: str | None
    projects: list[str]  # those that --project chose
    lost_total_usd: float | None
    lost_by_cause: list[PartOfTotal]
    totals: GrandTotals
    main: Totals
    subagents: Totals
    by_day: list[DayTotals]
    by_model: list[ModelTotals]
    by_project: list[ProjectTotals]
    by_session: list[SessionTotals]
    expiries: Expiries
    subagent_expiries: Loss
    misses_inside_ttl: MissesInsideTtl
    subagent_misses_inside_ttl: Loss
    compactions: int
    pauses: list[PauseBar]
    wakes: AllWakes
    warming: Warming
    mod_calls: list[ModTotals]
    estimates: Estimates
    advice: list[Advice]
    already_set_up: list[str]
    forecast: ForecastScore
    api_key_only: bool  # every session is known to have used an API key
    unreadable_lines: int
    unreadable_files: list[str]
    search: Search
    period_before: PeriodBefore | None = None
    deleted_use: list[DeletedUse] = []
    logged_days: list[LoggedDay] = []
    partly_deleted_days: list[LoggedDay] = []


def to_json(value: Report | LoggedDay) -> str:
    """One line of JSON. msgspec's own encoder would refuse a path that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(value))
