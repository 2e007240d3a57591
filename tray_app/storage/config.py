"""Loads and edits the config file. A mistake is named, and the last good settings stay."""

import os
import re
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec.structs import replace

from tray_app.core.pricing import Prices, PriceTable
from tray_app.core.settings import AlertRule, PriceOverride, Settings
from tray_app.core.ttl import ONE_HOUR
from tray_app.files.atomic import write_atomic
from tray_app.files.bundled import bundled
from tray_app.files.jsonfile import FileProblem, edited, read_object, repeated_keys
from tray_app.files.stamps import READ_AGAIN, Stamp, stamp_of
from tray_app.storage.paths import absolute

_KINDS = {
    "bool": "true or false",
    "int": "a whole number",
    "str": "text in double quotes",
    "array": "a list in [ ]",
    "object": "an object in { }",
}


class Config:
    def __init__(self, path: str, overrides: dict[str, Any] | None = None) -> None:
        """`overrides` come from the command line and beat the file."""
        self.path = path
        self._overrides = overrides or {}
        self.settings = Settings(**self._overrides)
        self.problems: list[str] = []
        self.is_applied = True  # while it is not, nothing is spent: the file may hold a lower budget
        self._stamp: Stamp | None = None
        with open(bundled("assets", "prices.json"), "rb") as file:
            self.prices = Prices(msgspec.json.decode(file.read(), type=PriceTable), {})
        self.reload()

    def reload(self) -> None:
        stamp = stamp_of(self.path)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        if stamp and not stamp[1]:
            return  # an editor has emptied it and is about to write
        try:
            values, data = read_object(self.path)
            values, repeated = _meaningful(values), repeated_keys(data)
            settings = _checked(msgspec.convert(values, Settings, strict=False), os.path.dirname(self.path))
        except (OSError, ValueError, msgspec.ValidationError, RecursionError) as error:
            self.problems, self.is_applied = [f"Config not applied: {_explain(error)}"], False
            self._stamp = READ_AGAIN if isinstance(error, OSError) else stamp
            return
        self.settings = replace(settings, **self._overrides)
        self.is_applied = True
        self.prices = Prices(self.prices.table, settings.prices)
        self.problems = [f"Config: {warning}" for warning in _warnings(values, repeated, settings, self.prices)]

    def set(self, **changes: Any) -> None:
        """Changes these keys and keeps the rest of the file."""
        try:
            values, original = read_object(self.path)
        except FileProblem as error:
            raise FileProblem(f"Cannot change {self.path}: {error}") from None
        write_atomic(self.path, edited(original, values | changes), durable=True)
        os.chmod(self.path, 0o600)  # push URLs hold tokens

    def create(self) -> bool:
        """Writes a starting config, unless there is one."""
        if os.path.lexists(self.path):
            return False
        self.set(
            _comment="Saved changes apply at once. Keys that start with _ are comments. See warmtray's docs/config.md.",
            **{key: getattr(Settings(), key) for key in ("cold_ttl", "sound", "reminder", "cold_send", "push")},
            alerts=[{"type": rule.type, **msgspec.to_builtins(rule)} for rule in Settings().alerts],
        )
        return True


def _meaningful(value: Any) -> Any:
    """Without comments and nulls."""
    if isinstance(value, dict):
        return {key: _meaningful(item) for key, item in value.items() if item is not None and not key.startswith("_")}
    if isinstance(value, str) and re.search("[\\0\\ud800-\\udfff]", value):
        raise FileProblem("a value holds \\u0000 or half a surrogate pair")
    return [_meaningful(item) for item in value] if isinstance(value, list) else value


def _checked(settings: Settings, folder: str) -> Settings:
    rules = []
    for index, rule in enumerate(settings.alerts):
        at = rule.at
        if isinstance(at, str) and at != "stop":
            if not re.fullmatch(r"\d{1,6}(\.\d+)?", at.strip()):
                raise FileProblem(f'alerts[{index}].at: expected "stop" or a number of seconds')
            at = float(at)
        rules.append(replace(rule, at=at, sound=absolute(rule.sound, folder) if rule.sound else None))
    return replace(settings, alerts=tuple(rules))


def _warnings(values: dict[str, Any], repeated: list[str], settings: Settings, prices: Prices) -> Iterator[str]:
    for key in repeated:
        if not key.startswith("_"):
            yield f"{_shown(key)} is given twice, and only the last counts"
    yield from _unknown_keys(values, Settings, "")
    longest_ttl = max(ONE_HOUR, settings.assumed_ttl)
    for index, rule in enumerate(settings.alerts):
        yield from _unknown_keys(values["alerts"][index] if "alerts" in values else {}, AlertRule, f"alerts[{index}].")
        if not isinstance(rule.at, str) and not 0 < rule.at < (rule.ttl_seconds or longest_ttl):
            yield f"alerts[{index}].at: it never fires; give more than 0 seconds and less than the cache's lifetime"
        if rule.sound and not os.path.isfile(rule.sound):
            yield f"alerts[{index}].sound: there is no file {rule.sound}"
    for model in settings.prices:
        yield from _unknown_keys(values["prices"][model], PriceOverride, f"prices.{model}.")
        if prices.rates(model, 0, 0) is None:
            yield f"prices.{model}: a new model needs all of {', '.join(PriceOverride.__struct_fields__)}"


def _unknown_keys(values: dict[str, Any], kind: type[msgspec.Struct], where: str) -> Iterator[str]:
    for key in values:
        if key not in kind.__struct_fields__:
            from difflib import get_close_matches

            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(key, kind.__struct_fields__, 1))
            yield f"{where}{_shown(key)} is not a setting{hint}"


def _shown(key: str) -> str:
    """A push URL pasted as a key must not be repeated."""
    return key.partition("://")[0][:40]


def _explain(error: Exception) -> str:
    message, _, key = str(error).removesuffix("`").partition(" - at `$.")
    kind = (Settings.__annotations__ | AlertRule.__annotations__).get(key.rpartition(".")[2])
    # It is inside a union where it may be null.
    if literal := next((one for one in (kind, *get_args(kind)) if get_origin(one) is Literal), None):
        message = "expected one of " + ", ".join(msgspec.json.encode(choice).decode() for choice in get_args(literal))
    elif found := re.match(r"Expected `(\w+)[^`]*`, got", message):
        message = f"expected {_KINDS.get(found[1], 'a number')}"
    return f"{key}: {message}" if key else message
