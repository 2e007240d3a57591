"""Turns the values in a config file into settings. Each is judged alone, so that a bad one costs no other."""

import os
import re
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from tray_app.core.settings import AlertRule, Settings
from tray_app.files.jsonfile import FileProblem
from tray_app.storage.config_problems import explain
from tray_app.storage.paths import absolute

_LISTS = ("alerts", "claude_dirs", "push", "wake_prefixes")


class ConfigValues:
    """The `settings` that a file's `written` values give, and the `mistakes` among those.

    A bad key keeps its last good value, and so does a bad model in `prices`. A bad entry of a list is left out,
    and a list with no good entry counts as a bad key.
    """

    def __init__(self, values: dict[str, Any], config_path: str, last_good: Settings) -> None:
        self.written: dict[str, Any] = _without_comments(values)
        self.mistakes: list[str] = []
        self.rules: dict[int, AlertRule] = {}  # the good alerts, by their place in the file
        self._folder = os.path.dirname(config_path)
        self._last_good = asdict(last_good)
        known = {key: value for key, value in self.written.items() if key in self._last_good}
        self.settings = Settings(**{key: self._setting(key, value) for key, value in known.items()})

    def _setting(self, key: str, value: Any) -> Any:
        if key == "prices" and isinstance(value, dict):
            return self._prices(value)
        if key in _LISTS and isinstance(value, list) and value:
            entries = self._good_entries(key, value)
            if key == "alerts":
                self.rules = entries
            return tuple(entries.values()) or self._last_good[key]
        converted = self._convert(key, value, place=key)
        return self._last_good[key] if converted is None else converted

    def _good_entries(self, key: str, entries: list[Any]) -> dict[int, Any]:
        good = {}
        for index, entry in enumerate(entries):
            if converted := self._convert(key, [entry], place=f"{key}[{index}]"):
                good[index] = converted[0]
        return good

    def _prices(self, models: dict[str, Any]) -> dict[str, Any]:
        prices = {}
        for model, rates in models.items():
            if converted := self._convert("prices", {model: rates}, place=f"prices.{model}"):
                prices[model] = converted[model]
            elif model in self._last_good["prices"]:
                prices[model] = self._last_good["prices"][model]
        return prices

    def _convert(self, key: str, value: Any, place: str) -> Any:
        """The value as `Settings` holds it. For a bad one it notes the mistake, and returns None."""
        try:
            _check_text(value)
            converted = getattr(msgspec.convert({key: value}, Settings, strict=False), key)
            if key == "alerts" and not isinstance(converted, str):
                return tuple(_completed(rule, self._folder) for rule in converted)
        except (FileProblem, msgspec.ValidationError) as error:
            self.mistakes.append(explain(error, place))
            return None
        return converted


def _without_comments(value: Any) -> Any:
    """The value without the keys that are comments or are null."""
    if isinstance(value, list):
        return [_without_comments(item) for item in value]
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if item is not None and not key.startswith("_")}
        return {key: _without_comments(item) for key, item in kept.items()}
    return value


def _check_text(value: Any) -> None:
    """Raises at characters that JSON can spell but a file name cannot hold, since whatever used them would raise."""
    if isinstance(value, dict):
        _check_text([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            _check_text(item)
    elif isinstance(value, str) and re.search("[\\0\\ud800-\\udfff]", value):
        raise FileProblem("it holds \\u0000 or half a surrogate pair")


def _completed(rule: AlertRule, config_folder: str) -> AlertRule:
    """Turns a quoted time into a number, and the sound into a full path."""
    at = rule.at
    if isinstance(at, str) and at not in ("stop", "waiting"):
        if not re.fullmatch(r"\d{1,6}(\.\d+)?", at.strip()):
            # In the form of msgspec's own errors, which end with the place.
            raise FileProblem('expected "stop", "waiting" or a number of seconds - at `$.alerts[0].at`')
        at = float(at)
    sound = absolute(rule.sound, config_folder) if rule.sound else None
    return replace(rule, at=at, sound=sound)
