"""A proxied session's events.jsonl and summary.json. They hold counts and times, and no key or text."""

import json
import os
import shutil
import time
from contextlib import suppress

from tray_app.core.pricing import CEILING_RATES, Rates
from tray_app.files.atomic import write_atomic
from tray_app.files.lenient_json import load_object
from tray_app.files.timestamps import timestamp

_MOST_EVENT_BYTES = 2**20
_KEPT_SECONDS = 30 * 86400
_COUNTS = ("warms_fired", "cache_read_total", "episodes", "rewrite_avoided_tokens")
_UNITS = ("warm_cost", "rewrite_avoided_cost")


def prune_journals(folder: str) -> None:
    with suppress(OSError), os.scandir(folder) as sessions:
        for session in sessions:
            if session.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(session, ignore_errors=True)


class Journal:
    def __init__(self, folder: str) -> None:
        self._events, self._summary = os.path.join(folder, "events.jsonl"), os.path.join(folder, "summary.json")
        earlier = load_object(self._summary)  # a resumed session goes on counting
        keys = (*_COUNTS, *_UNITS, *(f"{name}_usd" for name in _UNITS))
        self.totals: dict[str, float] = {
            key: v if isinstance(v := earlier.get(key), int | float) else 0 for key in keys
        }
        self._priced = earlier.get("net_savings_usd", 0) is not None
        self._save()
        self.event("session_start")

    def event(self, name: str, **fields: object) -> None:
        line = json.dumps({"ts": timestamp(time.time()), "event": name, **fields})
        with suppress(OSError):
            with open(self._events, "a", encoding="utf-8") as file:
                file.write(line + "\n")
                is_full = file.tell() > _MOST_EVENT_BYTES
            if is_full:
                os.replace(self._events, self._events + ".1")

    def warm(self, warmed: bool, read_tokens: int, cost_usd: float, rates: Rates) -> None:
        self._priced &= rates is not CEILING_RATES
        self._add("warm_cost", cost_usd, rates, warms_fired=int(warmed), cache_read_total=read_tokens)

    def rewrite_avoided(self, tokens: int, saved_usd: float, rates: Rates) -> None:
        self._add("rewrite_avoided_cost", saved_usd, rates, episodes=1, rewrite_avoided_tokens=tokens)

    def _add(self, cost: str, usd: float, rates: Rates, **counts: int) -> None:
        units = usd * 1e6 / rates.input if rates.input else 0
        for key, value in {**counts, cost: units, f"{cost}_usd": usd}.items():
            self.totals[key] += value
        self._save()

    def _save(self) -> None:
        totals = dict(self.totals)
        for unit in ("", "_usd"):
            totals[f"net_savings{unit}"] = totals[f"rewrite_avoided_cost{unit}"] - totals[f"warm_cost{unit}"]
        summary = {key: round(v, 6) if self._priced or not key.endswith("_usd") else None for key, v in totals.items()}
        with suppress(OSError):
            write_atomic(self._summary, json.dumps(summary, indent=2).encode())
