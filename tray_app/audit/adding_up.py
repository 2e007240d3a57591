"""Adds findings up into the report, a section at a time."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import asdict

from tray_app.audit import figures
from tray_app.audit import report as r
from tray_app.audit.advice import advise, already_set_up
from tray_app.audit.causes import describe, kind_of
from tray_app.audit.estimates import savings_by_holding
from tray_app.audit.figures import RewriteItem, UsageItem, dearest_first, group_totals, grouped, loss_of, totals_of
from tray_app.audit.findings import Finding
from tray_app.audit.index import Index
from tray_app.audit.period import Period
from tray_app.audit.scope import Scope
from tray_app.audit.set_up import SetUp
from tray_app.audit.summary import PAUSE_EDGES, Forecast, PauseKey, Usage, WhatIf
from tray_app.claude.layout import projects_folder
from tray_app.core.ledger import Day
from tray_app.core.misses import Cause
from tray_app.core.settings import Settings
from tray_app.files.timestamps import timestamp

_MOST_LISTED = 10  # of the largest expiries, and of the repeated misses

ProjectNames = Mapping[str, str]  # by root


def build_report(
    findings: Sequence[Finding], scope: Scope, index: Index, warming: r.Warming, set_up: SetUp
) -> r.Report:
    """All of the report but what the daily log remembers, and the period before."""
    period = scope.period
    names = scope.names
    usage = figures.usage_items(findings)
    totals = totals_of(item.usage for item in usage)
    spent_usd = totals.cost_usd
    rewrites = figures.rewrite_items(findings)
    losses = figures.losses_among(rewrites)
    expiries = figures.expiries_among(rewrites, subagent=False)
    misses = figures.misses_inside_ttl_among(rewrites, subagent=False)
    by_session = _by_session(findings, usage, losses, names)
    wakes = figures.all_wakes(figures.wake_items(findings), spent_usd)
    estimates = _estimates(findings, losses, set_up.settings)
    return r.Report(
        since=timestamp(period.since) if math.isfinite(period.since) else None,
        until=timestamp(period.until) if math.isfinite(period.until) else None,
        projects=scope.chosen_names(),
        lost_total_usd=figures.cost_of_rewrites(losses),
        lost_by_cause=_by_cause(losses, spent_usd),
        totals=r.GrandTotals(**asdict(totals), sessions=len(by_session)),
        main=totals_of(item.usage for item in usage if not item.subagent),
        subagents=totals_of(item.usage for item in usage if item.subagent),
        by_day=figures.totals_by_day(usage, losses),
        by_model=_by_model(usage, losses),
        by_project=_by_project(usage, losses, names),
        by_session=by_session,
        expiries=_expiries(expiries, names, spent_usd),
        subagent_expiries=loss_of(figures.expiries_among(rewrites, subagent=True), spent_usd),
        misses_inside_ttl=_misses_inside_ttl(misses, names, spent_usd),
        subagent_misses_inside_ttl=loss_of(figures.misses_inside_ttl_among(rewrites, subagent=True), spent_usd),
        compactions=len([item for item in rewrites if item.rewrite.cause is Cause.COMPACTED]),
        pauses=_pauses(findings),
        wakes=wakes,
        warming=warming,
        mod_calls=_mod_calls(findings),
        estimates=estimates,
        advice=advise(estimates, wakes.by_sender, losses, set_up),
        already_set_up=already_set_up(estimates, set_up),
        forecast=_forecast(findings),
        api_key_only=_is_api_key_only(findings),
        unreadable_lines=index.unreadable_lines,
        unreadable_files=index.unreadable_files,
        search=_search(scope),
    )


def warming_in(period: Period, ledger_days: Mapping[str, Day]) -> r.Warming:
    """What warming cost and saved on the days that the period reaches into."""
    days = [totals for day, totals in ledger_days.items() if period.reaches_into(day)]
    total = Day(
        warms=sum(day.warms for day in days),
        spent_usd=sum(day.spent_usd for day in days),
        saved_usd=sum(day.saved_usd for day in days),
    )
    return r.Warming(warms=total.warms, spent_usd=total.spent_usd, saved_usd=total.saved_usd, net_usd=total.net_usd)


def _is_api_key_only(findings: Sequence[Finding]) -> bool:
    return bool(findings) and all(finding.by_subscription is False for finding in findings)


def _search(scope: Scope) -> r.Search:
    folders = [projects_folder(folder) for folder in scope.claude_dirs]
    missing_folders = [folder for folder in folders if not os.path.isdir(folder)]
    return r.Search(folders, missing_folders, scope.last_day)


def _by_cause(losses: Iterable[RewriteItem], spent_usd: float | None) -> list[r.PartOfTotal]:
    rows = []
    for text, items in grouped(losses, lambda item: describe(item.rewrite)).items():
        rows.append(r.PartOfTotal(**asdict(loss_of(items, spent_usd)), kind=kind_of(items[0].rewrite), text=text))
    return dearest_first(rows)


def _by_model(usage: Iterable[UsageItem], losses: Iterable[RewriteItem]) -> list[r.ModelTotals]:
    losses_by_model = grouped(losses, lambda item: item.rewrite.model)
    rows = [
        r.ModelTotals(
            **asdict(totals_of(item.usage for item in items)),
            model=model,
            subagent_requests=figures.subagent_requests(items),
            lost_total_usd=figures.cost_of_rewrites(losses_by_model.get(model, [])),
        )
        for model, items in grouped(usage, lambda item: item.model).items()
    ]
    return dearest_first(rows)


def _by_project(
    usage: Iterable[UsageItem], losses: Iterable[RewriteItem], names: ProjectNames
) -> list[r.ProjectTotals]:
    losses_by_root = grouped(losses, lambda item: item.project_root)
    rows = []
    for root, items in grouped(usage, lambda item: item.project_root).items():
        totals = group_totals(items, losses_by_root.get(root, []))
        rows.append(r.ProjectTotals(**asdict(totals), project=names[root], root=root))
    return dearest_first(rows)


def _by_session(
    findings: Iterable[Finding], usage: Iterable[UsageItem], losses: Iterable[RewriteItem], names: ProjectNames
) -> list[r.SessionTotals]:
    branches = {finding.session_id: finding.branch for finding in findings if finding.branch}
    losses_by_session = grouped(losses, lambda item: item.session_id)
    rows = [
        r.SessionTotals(
            **asdict(group_totals(items, losses_by_session.get(session_id, []))),
            session_id=session_id,
            project=names[items[-1].project_root],
            branch=branches.get(session_id),
            first_day=min([item.day for item in items]),
        )
        for session_id, items in grouped(usage, lambda item: item.session_id).items()
    ]
    return dearest_first(rows)


def _expiries(expiries: Sequence[RewriteItem], names: ProjectNames, spent_usd: float | None) -> r.Expiries:
    by_waiting_on = [
        r.LossByWait(**asdict(loss_of(items, spent_usd)), waiting_on=waiting_on)
        for waiting_on, items in grouped(expiries, lambda item: item.rewrite.waiting_on).items()
    ]
    largest_first = sorted(expiries, key=lambda item: (item.rewrite.cost_usd or 0, item.rewrite.tokens), reverse=True)
    return r.Expiries(
        **asdict(loss_of(expiries, spent_usd)),
        by_waiting_on=dearest_first(by_waiting_on),
        largest=[_expiry(item, names) for item in largest_first[:_MOST_LISTED]],
    )


def _expiry(item: RewriteItem, names: ProjectNames) -> r.Expiry:
    rewrite = item.rewrite
    return r.Expiry(
        at=timestamp(rewrite.at),
        day=rewrite.day,
        session_id=item.session_id,
        project=names[item.project_root],
        tokens=rewrite.tokens,
        cost_usd=rewrite.cost_usd,
        waiting_on=rewrite.waiting_on,
        pause_seconds=round(rewrite.pause_seconds, 3),
        ttl_seconds=rewrite.ttl_seconds,
    )


def _misses_inside_ttl(
    misses: Sequence[RewriteItem], names: ProjectNames, spent_usd: float | None
) -> r.MissesInsideTtl:
    by_cause = [
        r.LossByCause(**asdict(loss_of(items, spent_usd)), cause=cause)
        for cause, items in grouped(misses, lambda item: item.rewrite.cause).items()
    ]
    by_server_reason = [
        r.LossByServerReason(**asdict(loss_of(items, spent_usd)), server_reason=reason)
        for reason, items in grouped(misses, lambda item: item.rewrite.server_reason).items()
        if reason
    ]
    return r.MissesInsideTtl(
        **asdict(loss_of(misses, spent_usd)),
        by_cause=dearest_first(by_cause),
        by_server_reason=dearest_first(by_server_reason),
        repeats=_repeats(misses, names, spent_usd),
    )


def _repeats(misses: Iterable[RewriteItem], names: ProjectNames, spent_usd: float | None) -> list[r.RepeatedMiss]:
    def session_and_reason(item: RewriteItem) -> tuple[str, str]:
        return item.session_id, item.rewrite.server_reason or item.rewrite.cause.value

    rows = []
    for (session_id, reason), items in grouped(misses, session_and_reason).items():
        if len(items) > 1:
            loss = loss_of(items, spent_usd)
            project = names[items[-1].project_root]
            rows.append(r.RepeatedMiss(**asdict(loss), session_id=session_id, project=project, reason=reason))
    return dearest_first(rows)[:_MOST_LISTED]


def _pauses(findings: Iterable[Finding]) -> list[r.PauseBar]:
    """Every bar of the chart for each TTL that had a pause."""
    counts: Counter[PauseKey] = Counter()
    for finding in findings:
        for key, count in finding.summary.pauses.items():
            counts[key] += count
    return [
        r.PauseBar(
            ttl_seconds=ttl_seconds,
            up_to_seconds=edge if math.isfinite(edge) else None,
            hits=counts[PauseKey(ttl_seconds, bar, hit=True)],
            misses=counts[PauseKey(ttl_seconds, bar, hit=False)],
        )
        for ttl_seconds in sorted({key.ttl_seconds for key in counts})
        for bar, edge in enumerate(PAUSE_EDGES)
    ]


def _mod_calls(findings: Iterable[Finding]) -> list[r.ModTotals]:
    by_plugin: dict[str, list[Usage]] = {}
    for finding in findings:
        for plugin, usage in finding.summary.mod_calls.items():
            by_plugin.setdefault(plugin, []).append(usage)
    return dearest_first(r.ModTotals(**asdict(totals_of(parts)), plugin=plugin) for plugin, parts in by_plugin.items())


def _estimates(findings: Iterable[Finding], losses: Iterable[RewriteItem], settings: Settings) -> r.Estimates:
    what_if = WhatIf.total(finding.summary.what_if for finding in findings)
    savings = savings_by_holding((item.rewrite for item in losses), settings)
    rounded = {name: round(value, figures.USD_DIGITS) for name, value in asdict(what_if).items()}
    return r.Estimates(**rounded, hold_usd=round(sum(savings), figures.USD_DIGITS), holds=len(savings))


def _forecast(findings: Iterable[Finding]) -> r.ForecastScore:
    forecast = Forecast.total(finding.summary.forecast for finding in findings)
    wrong = forecast.false_warm + forecast.false_cold
    right_share = figures.share(forecast.returns - wrong, forecast.returns)
    return r.ForecastScore(**asdict(forecast), wrong=wrong, right_share=right_share)
