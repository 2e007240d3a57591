"""Puts the mistakes in a config into words."""

import os
import re
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin
lazy from difflib import get_close_matches

import msgspec

from tray_app.core.pricing import Prices
from tray_app.core.settings import AlertRule, PriceOverride, Settings
from tray_app.core.ttl import ONE_HOUR

_LONGEST_SHOWN_KEY = 40
# By msgspec's name for the type that it expected.
_EXPECTED = {
    "bool": "true or false",
    "int": "a whole number",
    "str": "text in double quotes",
    "array": "a list in [ ]",
    "object": "an object in { }",
}


def explain(error: Exception, place: str) -> str:
    """Why the value at this place is bad. It rewords msgspec's "Expected `bool`, got `str` - at `$.sound`"."""
    message, _, path = str(error).removesuffix("`").partition(" - at `$.")
    _, _, inside_entry = path.partition("]")  # each entry is judged alone, so only `place` knows which it is
    key = _printable(place) + inside_entry
    if choices := _choices_for(key):
        message = "expected one of " + ", ".join(msgspec.json.encode(choice).decode() for choice in choices)
        if key == "alerts":
            message += ", or a list in [ ]"
    elif wrong_type := re.match(r"Expected `(?P<type>\w+)[^`]*`, got", message):
        message = "expected " + _EXPECTED.get(wrong_type["type"], "a number")
    else:
        message = re.sub("Expected `(float|int)`", "expected a number", message)  # before a limit, as in ">= 0"
    return f"{key}: {message}"


def warnings_about(
    values: dict[str, Any], settings: Settings, rules: dict[int, AlertRule], prices: Prices
) -> Iterator[str]:
    """The likely mistakes among the good `values`. `rules` are the good alerts, by their place in the file."""
    yield from _unknown_keys(values, Settings, prefix="")
    longest_ttl = max(ONE_HOUR, settings.assumed_ttl)
    for index, rule in rules.items():
        prefix = f"alerts[{index}]."
        yield from _unknown_keys(values["alerts"][index], AlertRule, prefix)
        yield from _rule_warnings(rule, longest_ttl, prefix)
    written_prices = values.get("prices")
    for model in settings.prices:
        if isinstance(written_prices, dict) and isinstance(written_prices.get(model), dict):
            yield from _unknown_keys(written_prices[model], PriceOverride, prefix=f"prices.{model}.")
        if prices.rates(model, 0, 0) is None:
            yield f"prices.{model}: a new model needs all of {', '.join(PriceOverride.__struct_fields__)}"


def _choices_for(key: str) -> tuple[Any, ...]:
    """The values that a key such as "alerts[0].type" may have, if they are a fixed list."""
    _, _, name = key.rpartition(".")
    annotation = (Settings.__annotations__ | AlertRule.__annotations__).get(name)
    # For a key that may be null, the list is one member of a union.
    for candidate in (annotation, *get_args(annotation)):
        if get_origin(candidate) is Literal:
            return get_args(candidate)
    return ()


def _rule_warnings(rule: AlertRule, longest_ttl: int, prefix: str) -> Iterator[str]:
    ttl_seconds = rule.ttl_seconds or longest_ttl
    if not isinstance(rule.at, str) and not 0 < rule.at < ttl_seconds:
        yield f"{prefix}at: it never fires; give more than 0 seconds and less than the cache's lifetime"
    if rule.sound and not os.path.isfile(rule.sound):
        yield f"{prefix}sound: there is no file {rule.sound}"


def _unknown_keys(values: dict[str, Any], kind: type[msgspec.Struct], prefix: str) -> Iterator[str]:
    known = kind.__struct_fields__
    for key in values:
        if key not in known:
            yield f"{prefix}{_without_secrets(key)} is not a setting{_did_you_mean(key, known)}"


def _did_you_mean(key: str, known: tuple[str, ...]) -> str:
    close = get_close_matches(key, known, n=1)
    return f"; did you mean {close[0]}?" if close else ""


def _without_secrets(key: str) -> str:
    """The key, cut short, in case it is a push URL that was pasted in the wrong place."""
    before_address, _, _ = key.partition("://")
    return _printable(before_address[:_LONGEST_SHOWN_KEY])


def _printable(key: str) -> str:
    return key.encode(errors="replace").decode()  # JSON can spell half a surrogate pair
