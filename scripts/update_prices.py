"""Writes assets/prices.json from the installed genai-prices."""

import json
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import genai_prices
from genai_prices.data import providers

from tray_app.core.models import parse_model

TABLE = Path(__file__).parent.parent / "assets" / "prices.json"
FIELDS = {
    "input": "input_mtok",
    "write_5m": "cache_write_mtok",
    "write_1h": "cache_write_1h_mtok",
    "read": "cache_read_mtok",
    "output": "output_mtok",
}
# Absent from genai-prices 0.4.2; Anthropic's pricing page lists each at its twin's price.
TWINS = {"claude-mythos-5-0": "claude-fable-5-0", "claude-mythos-5-1": "claude-fable-5-1"}
# Also absent: fast mode on these models, which have since lost it, cost a multiple of the standard price.
FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}


def rows(prices: Any, constraint: Any, *, fast: bool = False) -> list[dict[str, Any]]:
    """A row for each size tier; none for a model with no cache prices."""
    values = {name: getattr(prices, field, None) for name, field in FIELDS.items()}
    if None in values.values():
        return []
    result = []
    for start in [0, *(tier.start for tier in getattr(values["input"], "tiers", ()))]:
        row = {
            "since": constraint and int(datetime.combine(constraint.start_date, time(), UTC).timestamp()),
            "above_tokens": start,
            "fast": fast,
            "rates": {name: float(at_tier(value, start)) for name, value in values.items()},
        }
        result.append({key: value for key, value in row.items() if value})
    return result


def fast_row(standard: dict[str, Any], factor: int) -> dict[str, Any]:
    return {**standard, "fast": True, "rates": {name: rate * factor for name, rate in standard["rates"].items()}}


def at_tier(value: Any, start: int) -> Any:
    tiers = [tier.price for tier in getattr(value, "tiers", ()) if tier.start <= start]
    return tiers[-1] if tiers else getattr(value, "base", value)


def build_models() -> dict[str, list[dict[str, Any]]]:
    models = {}
    for entry in next(provider for provider in providers if provider.id == "anthropic").models:
        dated = entry.prices if isinstance(entry.prices, list) else None
        found = [row for d in dated for row in rows(d.prices, d.constraint)] if dated else rows(entry.prices, None)
        for variant in entry.price_variants or ():
            if variant.when == {"speed": "fast"}:
                found += rows(variant.prices, variant.constraint, fast=True)
        if found and (model := parse_model(entry.id)):
            models[model.key] = found
    for key, factor in FAST_FACTORS.items():
        if not any(row.get("fast") for row in models[key]):
            models[key] += [fast_row(row, factor) for row in models[key]]
    return {**models, **{key: models[twin] for key, twin in TWINS.items() if key not in models}}


if __name__ == "__main__":
    head = json.dumps({"as_of": date.today().isoformat(), "source": f"genai-prices {genai_prices.__version__}"})
    lines = [f"{json.dumps(key)}: {json.dumps(found)}" for key, found in sorted(build_models().items())]
    TABLE.write_text(head[:-1] + ', "models": {\n' + ",\n".join(lines) + "\n}}\n", encoding="utf-8")
