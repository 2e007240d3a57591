"""Loads and edits the config file. A mistake is named, and the rest of the file applies."""

import os
from typing import Any

import msgspec
from msgspec.structs import replace

from tray_app.core.pricing import Prices, PriceTable
from tray_app.core.settings import Settings
from tray_app.files.bundled import bundled
from tray_app.files.jsonfile import FileProblem, read_object
from tray_app.files.stamps import READ_AGAIN, Stamp, stamp_of
from tray_app.storage.config_problems import warnings_about
from tray_app.storage.config_values import ConfigValues
lazy from tray_app.files.json_edit import edited
lazy from tray_app.files.users_file import is_read_only, rewrite

_STARTING_COMMENT = "Saved changes apply at once. Keys that start with _ are comments. See warmtray's docs/config.md."
_STARTING_KEYS = ("alerts", "reminder", "sound", "push", "cold_send", "cold_ttl")
_STARTING_EXAMPLES = {
    "_alerts can also be": [
        "escalating",
        [{"at": 120, "type": "notify", "ttl": "5m"}, {"at": "waiting", "type": "bell"}],
    ],
    "_push can be": ["ntfy://TOPIC"],
    "_cold_send can be": ["off", "note", "confirm"],
}


class Config:
    """The `settings` and `prices` in force, and the `problems` of the file that they come from."""

    def __init__(self, path: str, overrides: dict[str, Any] | None = None) -> None:
        """Loads the file. `overrides` come from the command line and beat it."""
        self.path = path
        self._overrides = overrides or {}
        self._stamp: Stamp | None = None
        self.settings = Settings(**self._overrides)
        self.prices = Prices(_bundled_price_table(), {})
        self.problems: list[str] = []
        self.is_applied = True  # all of it. While it is not, nothing is spent: a bad value may mean a lower budget
        self.reload()

    def reload(self) -> None:
        """Applies the file, if it has changed."""
        stamp = stamp_of(self.path)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        if _is_empty(stamp):
            return  # an editor has emptied it and is about to write
        try:
            values = ConfigValues(read_object(self.path).values, self.path, last_good=self.settings)
        except (OSError, ValueError, RecursionError) as error:
            self.problems = [f"Config not applied: {error}"]
            self.is_applied = False
            if isinstance(error, OSError):
                self._stamp = READ_AGAIN
            return
        self.settings = replace(values.settings, **self._overrides)
        self.prices = Prices(self.prices.table, values.settings.prices)
        warnings = warnings_about(values.written, values.settings, values.rules, self.prices)
        self.problems = [f"Config not applied for {mistake}" for mistake in values.mistakes]
        self.problems += [f"Config: {warning}" for warning in warnings]
        self.is_applied = not values.mistakes

    def set(self, **changes: Any) -> None:
        """Changes these keys and keeps the rest of the file. A new file begins as the starting config."""
        if is_read_only(self.path):
            raise FileProblem(f"Cannot change {self.path}: it is read-only")
        try:
            old = read_object(self.path)
        except FileProblem as error:
            raise FileProblem(f"Cannot change {self.path}: {error}") from None
        values = old.values if os.path.lexists(self.path) else _starting_values()
        for key, value in changes.items():
            if isinstance(values.get(key), list) and not isinstance(value, list):
                values = values | {f"_{key}": values[key]}  # the user has typed that list, so it stays as a comment
        rewrite(self.path, old.data, edited(old.data, values | changes))
        os.chmod(self.path, 0o600)  # push URLs hold tokens

    def create(self) -> bool:
        """Writes a starting config, unless there is one. Returns whether it did."""
        if os.path.lexists(self.path):
            return False
        self.set()
        return True


def _starting_values() -> dict[str, Any]:
    defaults = Settings()
    values = {key: getattr(defaults, key) for key in _STARTING_KEYS}
    return {"_comment": _STARTING_COMMENT, **values, **_STARTING_EXAMPLES}


def _bundled_price_table() -> PriceTable:
    with open(bundled("assets", "prices.json"), "rb") as file:
        return msgspec.json.decode(file.read(), type=PriceTable)


def _is_empty(stamp: Stamp | None) -> bool:
    if stamp is None:
        return False
    _, size, _ = stamp
    return size == 0
