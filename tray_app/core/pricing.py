"""Prices tokens by model, date, prompt size, fast mode and region."""

import math
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import asdict, replace

from tray_app.core.events import Request
from tray_app.core.models import Model, parse_model
from tray_app.core.settings import PriceOverride
from tray_app.core.ttl import is_long

TOKENS_PER_RATE = 1e6
WEB_SEARCH_USD = 0.01  # for each search, with any model

# Anthropic's pricing page, August 2026: US-only inference and Bedrock's regional endpoints cost 10% more,
# each from one version of the models on.
_REGIONAL_FACTOR = 1.1
_GOV_CLOUD_FACTOR = 1.2
_REGIONAL_FROM_VERSION = (4, 5)
_US_ONLY_FROM_VERSION = (4, 6)

_ListKey = tuple[str | None, bool, bool]  # model id, fast mode and US-only inference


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
        return tokens * (self.write(ttl_seconds) - self.read) / TOKENS_PER_RATE

    def cost_usd(self, input: float, output: float, read: float, write: float, write_1h: float) -> float:
        """The price of so many tokens of each kind. `write_1h` is a part of `write`."""
        write_5m = write - write_1h
        writes = write_5m * self.write_5m + write_1h * self.write_1h
        return (input * self.input + output * self.output + read * self.read + writes) / TOKENS_PER_RATE

    def request_usd(self, request: Request) -> float:
        """The price of one pass, or of a request that made only one."""
        tokens_usd = self.cost_usd(
            input=request.input_tokens,
            output=request.output_tokens,
            read=request.read_tokens,
            write=request.write_tokens,
            write_1h=request.write_1h_tokens,
        )
        return tokens_usd + request.web_searches * WEB_SEARCH_USD


# To keep within a budget, a model with no known price is taken to cost as much as the dearest current one.
CEILING_RATES = Rates(input=10, write_5m=12.5, write_1h=20, read=1, output=50)


class Price(Struct, frozen=True, gc=False):
    """A model's rates, and the requests that they are for. By default that is all of them."""

    rates: Rates
    since: float = 0
    above_tokens: int = -1
    fast: bool = False


class PriceTable(Struct, frozen=True):
    """The bundled prices, by each model's key."""

    as_of: str
    models: dict[str, list[Price]]


class Prices:
    """Finds the rates for a request: the bundled table under the user's overrides."""

    def __init__(self, table: PriceTable, overrides: Mapping[str, PriceOverride]) -> None:
        self.table = table
        # An override is for every spelling of its model, but one for the very spelling comes first.
        self._overrides = {model.key: one for name, one in overrides.items() if (model := parse_model(name))}
        self._overrides.update(overrides)
        self._price_lists: dict[_ListKey, list[Price]] = {}  # kept, because the audit asks for every request
        self._known_rates: dict[Rates, Rates] = {}

    def rates(
        self, model_id: str | None, at: float, context_tokens: int, *, fast: bool = False, us_only: bool = False
    ) -> Rates | None:
        """The same object for the same price. None for an unknown model or mode, rather than a wrong price."""
        return self._rates((model_id, fast, us_only), at, context_tokens)

    def rates_of(self, request: Request) -> Rates | None:
        if request.unlisted_rate:
            return self.users_own_rates(request.model)
        return self._rates((request.model, request.fast, request.us_only), request.answered_at, request.context_tokens)

    def budgeted_usd(self, ping: Request) -> float:
        return sum((self.rates_of(one) or CEILING_RATES).request_usd(one) for one in ping.billed_passes())

    def _rates(self, key: _ListKey, at: float, context_tokens: int) -> Rates | None:
        price_list = self._price_lists.get(key)
        if price_list is None:
            model_id, fast, us_only = key
            price_list = self._make_price_list(model_id, fast=fast, us_only=us_only)
            self._price_lists[key] = price_list
        for price in price_list:
            if price.since <= at and context_tokens > price.above_tokens:
                return price.rates
        return None

    def _make_price_list(self, model_id: str | None, *, fast: bool, us_only: bool) -> list[Price]:
        """The model's prices as this user pays them. The first that fits a request is the one for it."""
        model = parse_model(model_id or "")
        key = model.key if model else ""
        override = self._override_for(model_id)
        factor = _regional_factor(model, us_only=us_only) if model else 1

        listed = [price for price in self.table.models.get(key, ()) if price.fast == fast]
        listed.sort(key=lambda price: (price.since, price.above_tokens), reverse=True)
        prices = [replace(price, rates=_as_paid(price.rates, factor, override)) for price in listed]

        if own_rates := self.users_own_rates(model_id):
            prices.append(Price(own_rates, since=-math.inf))
        return [replace(price, rates=self._one_object_for(price.rates)) for price in prices]

    def _override_for(self, model_id: str | None) -> PriceOverride:
        model = parse_model(model_id or "")
        key = model.key if model else ""
        return self._overrides.get(model_id or "") or self._overrides.get(key) or PriceOverride()

    def users_own_rates(self, model_id: str | None) -> Rates | None:
        """The override, if it is complete and so needs nothing from the table."""
        own_rates = asdict(self._override_for(model_id))
        return None if None in own_rates.values() else self._one_object_for(Rates(**own_rates))

    def _one_object_for(self, rates: Rates) -> Rates:
        return self._known_rates.setdefault(rates, rates)


def _regional_factor(model: Model, *, us_only: bool) -> float:
    pays_for_region = model.region not in (None, "global") and model.version >= _REGIONAL_FROM_VERSION
    pays_for_us_only = us_only and model.version >= _US_ONLY_FROM_VERSION
    if not (pays_for_region or pays_for_us_only):
        return 1
    return _GOV_CLOUD_FACTOR if model.region == "us-gov" else _REGIONAL_FACTOR


def _as_paid(listed: Rates, factor: float, override: PriceOverride) -> Rates:
    regional = {name: rate * factor for name, rate in asdict(listed).items()}
    chosen = {name: rate for name, rate in asdict(override).items() if rate is not None}
    return Rates(**(regional | chosen))
