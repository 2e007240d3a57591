"""A proxied session's events.jsonl and summary.json. They hold counts and times, and no key or text."""

import json
import os
import shutil
import time
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import asdict

from tray_app.core.pricing import CEILING_RATES, Rates
from tray_app.files.atomic import write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.files.timestamps import timestamp

_MOST_EVENT_BYTES = 2**20
_KEPT_SECONDS = 30 * 86400
_DECIMAL_PLACES = 6
_TOKENS_PER_RATE = 1e6


class Totals(Struct):
    """The running sums of summary.json. A cost without `_usd` is in input tokens."""

    warms_fired: int = 0
    cache_read_total: int = 0
    episodes: int = 0
    rewrite_avoided_tokens: int = 0
    warm_cost: float = 0
    rewrite_avoided_cost: float = 0
    warm_cost_usd: float = 0
    rewrite_avoided_cost_usd: float = 0


def prune_journals(folder: str) -> None:
    oldest_kept = time.time() - _KEPT_SECONDS
    with suppress(OSError), os.scandir(folder) as sessions:
        for session in sessions:
            if session.stat().st_mtime < oldest_kept:
                shutil.rmtree(session, ignore_errors=True)


class Journal:
    """Writes one session's two files, for the user to read. A disk that refuses them stops nothing."""

    def __init__(self, folder: str) -> None:
        self.summary_path = os.path.join(folder, "summary.json")
        self._events_path = os.path.join(folder, "events.jsonl")
        earlier = load_object(self.summary_path)  # a resumed session goes on counting
        numbers = {name: earlier[name] for name in asdict(Totals()) if isinstance(earlier.get(name), int | float)}
        self.totals = Totals(**numbers)
        self._prices_are_known = earlier.get("net_savings_usd", 0) is not None
        self._save_summary()
        self.event("session_start")

    def event(self, name: str, **fields: object) -> None:
        line = json.dumps({"ts": timestamp(time.time()), "event": name, **fields})
        with suppress(OSError):
            with open(self._events_path, "a", encoding="utf-8") as file:
                file.write(line + "\n")
                is_full = file.tell() > _MOST_EVENT_BYTES
            if is_full:
                os.replace(self._events_path, self._events_path + ".1")

    def add_warm(self, read_tokens: int, cost_usd: float, rates: Rates, *, is_hit: bool) -> None:
        if rates is CEILING_RATES:
            self._prices_are_known = False
        if is_hit:
            self.totals.warms_fired += 1
        self.totals.cache_read_total += read_tokens
        self.totals.warm_cost += _in_input_tokens(cost_usd, rates)
        self.totals.warm_cost_usd += cost_usd
        self._save_summary()

    def add_avoided_rewrite(self, tokens: int, saved_usd: float, rates: Rates) -> None:
        self.totals.episodes += 1
        self.totals.rewrite_avoided_tokens += tokens
        self.totals.rewrite_avoided_cost += _in_input_tokens(saved_usd, rates)
        self.totals.rewrite_avoided_cost_usd += saved_usd
        self._save_summary()

    def _save_summary(self) -> None:
        totals = self.totals
        figures = asdict(totals)
        figures["net_savings"] = totals.rewrite_avoided_cost - totals.warm_cost
        figures["net_savings_usd"] = totals.rewrite_avoided_cost_usd - totals.warm_cost_usd
        summary = {name: round(figure, _DECIMAL_PLACES) for name, figure in figures.items()}
        if not self._prices_are_known:
            summary |= {name: None for name in summary if name.endswith("_usd")}
        with suppress(OSError):
            write_atomic(self.summary_path, json.dumps(summary, indent=2).encode())


def _in_input_tokens(usd: float, rates: Rates) -> float:
    if not rates.input:  # the user's own prices can make it free
        return 0
    return usd * _TOKENS_PER_RATE / rates.input
