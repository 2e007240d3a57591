"""Counts and prices requests in runs, which is much quicker than one by one."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tray_app.audit.period import Period, day_of
from tray_app.audit.summary import Usage
from tray_app.core.events import Request
from tray_app.core.models import same_model
from tray_app.core.pricing import WEB_SEARCH_USD, Prices, Rates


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
    """The tokens and the cost of requests that have the same rates, and made one pass each."""
    usage = Usage(
        requests=len(requests),
        input_tokens=sum([request.input_tokens for request in requests]),
        output_tokens=sum([request.output_tokens for request in requests]),
        cache_read_tokens=sum([request.read_tokens for request in requests]),
        cache_write_tokens=sum([request.write_tokens for request in requests]),
    )
    usage.context_tokens = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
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
        usage.cost_usd += sum([request.web_searches for request in requests]) * WEB_SEARCH_USD
    return usage


def usage_by_model(request: Request, prices: Prices) -> dict[str | None, Usage]:
    """The tokens and the cost of all a request's passes. The request itself counts for the model that answered it."""
    by_model: dict[str | None, Usage] = {request.model: Usage(requests=1, context_tokens=request.context_tokens)}
    for one in request.billed_passes():
        # A pass can spell the reply's model in another way, which may lack its region.
        model = request.model if same_model(one.model or "", request.model) else one.model
        of_pass = usage_of([one], prices.rates_of(replace(one, model=model)))
        total = Usage.total([by_model.get(model, Usage()), replace(of_pass, requests=0, context_tokens=0)])
        by_model[model] = replace(total, unpriced_requests=min(total.unpriced_requests, 1))
    return by_model


def whole_usage(request: Request, prices: Prices) -> Usage:
    """The tokens and the cost of one request, whichever models had a part in it."""
    if not request.passes:
        return usage_of([request], prices.rates_of(request))
    return Usage.total(usage_by_model(request, prices).values())
