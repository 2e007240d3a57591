"""Prices tokens by model, date, prompt size, fast mode and region."""

from bisect import bisect, bisect_left
from collections.abc import Mapping

from msgspec import Struct

from tray_app.core.events import Request
from tray_app.core.models import parse_model
from tray_app.core.settings import PriceOverride
from tray_app.core.ttl import is_long

# Anthropic's pricing page, August 2026: US-only inference and Bedrock's regional endpoints cost 10% more.
_REGIONAL = 1.1
_GOV_CLOUD = 1.2


class Rates(Struct, frozen=True, gc=False):
    """US dollars per million tokens."""

    input: float
    write_5m: float
    write_1h: float
    read: float
    output: float

    def write(self, ttl_seconds: int) -> float:
        return self.write_1h if is_long(ttl_seconds) else self.write_5m

    def rewrite_usd(self, tokens: float, ttl_seconds: int) -> float:
        """What writing the tokens again costs above reading them."""
        return tokens * (self.write(ttl_seconds) - self.read) / 1e6

    def cost_usd(self, input: float, output: float, read: float, write: float, write_1h: float) -> float:
        writes = (write - write_1h) * self.write_5m + write_1h * self.write_1h
        return (input * self.input + output * self.output + read * self.read + writes) / 1e6

    def request_usd(self, r: Request) -> float:
        return self.cost_usd(r.input_tokens, r.output_tokens, r.read_tokens, r.write_tokens, r.write_1h_tokens)


# To keep within a budget, a model with no known price is taken to cost as much as the dearest current one.
CEILING_RATES = Rates(10, 12.5, 20, 1, 50)


class Price(Struct, frozen=True, gc=False):
    rates: Rates
    since: float = 0
    above_tokens: int = -1
    fast: bool = False


class PriceTable(Struct, frozen=True):
    as_of: str
    models: dict[str, list[Price]]


class Prices:
    """The bundled table under the user's overrides."""

    def __init__(self, table: PriceTable, overrides: Mapping[str, PriceOverride]) -> None:
        self.table = table
        self._overrides = {model.key: o for name, o in overrides.items() if (model := parse_model(name))}
        self._overrides.update(overrides)
        prices = [price for listed in table.models.values() for price in listed]
        self._dates, self._sizes = sorted({p.since for p in prices}), sorted({p.above_tokens for p in prices})
        self._found: dict[object, Rates | None] = {}

    def rates_of(self, request: Request) -> Rates | None:
        """For the audit's many requests: no price changes between two of the table's dates and sizes."""
        at, tokens = request.answered_at, request.context_tokens
        key = request.model, bisect(self._dates, at), bisect_left(self._sizes, tokens), request.fast, request.us_only
        try:
            return self._found[key]
        except KeyError:
            return self._found.setdefault(key, self.rates(request.model, at, tokens, request.fast, request.us_only))

    def budgeted_usd(self, ping: Request) -> float:
        return (self.rates_of(ping) or CEILING_RATES).request_usd(ping)

    def rates(
        self, model_id: str | None, at: float, context_tokens: int, fast: bool = False, us_only: bool = False
    ) -> Rates | None:
        """None for an unknown model: no price is better than a wrong one."""
        model = parse_model(model_id or "")
        key = model.key if model else ""
        candidates = [
            price
            for price in self.table.models.get(key, ())
            if price.since <= at and context_tokens > price.above_tokens and (fast or not price.fast)
        ]
        listed = None
        if model and candidates:
            listed = max(candidates, key=lambda price: (price.fast, price.since, price.above_tokens)).rates
            regional = model.region not in (None, "global") and model.version >= (4, 5)
            if regional or (us_only and model.version >= (4, 6)):
                factor = _GOV_CLOUD if model.region == "us-gov" else _REGIONAL
                listed = Rates(*(getattr(listed, name) * factor for name in Rates.__struct_fields__))
        override = self._overrides.get(model_id or "") or self._overrides.get(key)
        return _overridden(listed, override) if override else listed


def _overridden(listed: Rates | None, override: PriceOverride) -> Rates | None:
    values = [getattr(override, name) for name in Rates.__struct_fields__]
    if listed:
        values = [getattr(listed, n) if v is None else v for n, v in zip(Rates.__struct_fields__, values, strict=True)]
    return None if None in values else Rates(*values)
