"""Counts and prices requests in runs, which is much quicker than one by one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from tray_app.audit.period import Period, day_of
from tray_app.audit.summary import Usage
from tray_app.core.events import Request
from tray_app.core.pricing import Prices, Rates


class Run(Struct, gc=False):
    """Requests in a row with the same day, model and rates."""

    day: Period
    model: str | None
    rates: Rates | None
    requests: list[Request] = []


def runs_of(requests: Iterable[Request], prices: Prices) -> list[Run]:
    runs = []
    run = None
    for request in requests:
        rates = prices.rates_of(request)
        at = request.answered_at
        if run is None or run.rates is not rates or run.model != request.model or not run.day.includes(at):
            run = Run(Period.of_day(day_of(at)), request.model, rates)
            runs.append(run)
        run.requests.append(request)
    return runs


def usage_of(requests: Sequence[Request], rates: Rates | None) -> Usage:
    """The tokens and the cost of requests that have the same rates."""
    usage = Usage(
        requests=len(requests),
        input_tokens=sum([request.input_tokens for request in requests]),
        output_tokens=sum([request.output_tokens for request in requests]),
        cache_read_tokens=sum([request.read_tokens for request in requests]),
        cache_write_tokens=sum([request.write_tokens for request in requests]),
    )
    if rates is None:
        usage.unpriced_requests = len(requests)
    else:
        usage.cost_usd = rates.cost_usd(
            input=usage.input_tokens,
            output=usage.output_tokens,
            read=usage.cache_read_tokens,
            write=usage.cache_write_tokens,
            write_1h=sum([request.write_1h_tokens for request in requests]),
        )
    return usage
