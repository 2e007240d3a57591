import json
from datetime import UTC, datetime

import pytest

from tests.support.tools import posix_only
from tests.support.values import RATES, request
from tray_app.core.pricing import Rates
from tray_app.present.cards import Card
from tray_app.storage.config import Config

NOW = datetime(2027, 1, 2, tzinfo=UTC).timestamp()


def at_risk(claude, model, ttl=3600, *, tokens=300_000, at=NOW, **options):
    rates = Config(claude.paths.config).prices.rates(model, at, tokens, **options)
    return rates and round(rates.rewrite_usd(tokens, ttl), 4)


@pytest.mark.parametrize(
    ("model", "usd"),
    [
        ("claude-fable-5-2", 4.74),
        ("claude-opus-5-5", 2.34),
        ("claude-opus-5-5[1m]", 2.34),
        ("anthropic/claude-opus-5.5", 2.34),
        ("claude-opus-5-5@default", 2.34),
        ("claude-opus-5", 2.85),
        ("claude-opus-4-20250514", 8.55),
        ("claude-haiku-4-5@20251001", 0.57),
        ("claude-3-5-haiku-20241022", 0.456),
        ("global.anthropic.claude-opus-4-6-v1", 2.85),
        ("eu.anthropic.claude-opus-4-6-v1[1m]", 3.135),
        ("eu.anthropic.claude-opus-4-1-20250805-v1:0", 8.55),
        ("us-gov.anthropic.claude-opus-5-5", 2.808),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-5-20251101-v1:0", 3.135),
        ("arn:aws:bedrock:us-east-1:1:application-inference-profile/abc", None),
        ("claude-opus-5-9", None),
        ("claude-opus-5-5-turbo", None),
    ],
)
def test_every_spelling_finds_its_own_price_and_no_other(claude, model, usd):
    assert at_risk(claude, model) == usd


def test_ttl_date_size_speed_and_region_all_count(claude):
    assert at_risk(claude, "claude-opus-5-5", 300) == 1.44
    assert at_risk(claude, "claude-opus-4-6", at=datetime(2026, 3, 12, tzinfo=UTC).timestamp()) == 5.7
    assert [at_risk(claude, "claude-haiku-5-5", tokens=n) for n in (100_000, 200_000)] == [0.019, 0.19]
    assert at_risk(claude, "claude-opus-5-5", fast=True) == 4.68
    assert at_risk(claude, "claude-opus-5-5", us_only=True) == 2.574


@pytest.mark.parametrize(
    ("model", "published"),
    [
        ("claude-fable-5-1", Rates(input=10, write_5m=12.5, write_1h=20, read=0.25, output=50)),
        ("claude-fable-5", Rates(input=10, write_5m=12.5, write_1h=20, read=1, output=50)),
        ("claude-opus-5-5", Rates(input=4, write_5m=5, write_1h=8, read=0.2, output=20)),
        ("claude-opus-4-8", Rates(input=5, write_5m=6.25, write_1h=10, read=0.5, output=25)),
        ("claude-opus-4-1", Rates(input=15, write_5m=18.75, write_1h=30, read=1.5, output=75)),
        ("claude-sonnet-5", Rates(input=2, write_5m=2.5, write_1h=4, read=0.2, output=10)),
        ("claude-sonnet-4-6", Rates(input=3, write_5m=3.75, write_1h=6, read=0.3, output=15)),
        ("claude-haiku-4-5", Rates(input=1, write_5m=1.25, write_1h=2, read=0.1, output=5)),
    ],
)
def test_the_bundled_table_has_the_prices_that_anthropic_publishes(claude, model, published):
    assert Config(claude.paths.config).prices.rates(model, NOW, 50_000) == published


def test_each_kind_of_token_is_billed_at_its_own_rate():
    mixed = request(NOW, 600_000, read=500_000, write_1h_tokens=40_000, input_tokens=1000, output_tokens=2000)
    assert RATES.request_usd(mixed) == pytest.approx(0.1 + 0.3 + 0.32 + 0.004 + 0.04)


def test_requests_at_one_price_share_one_object_and_each_gets_its_own_tier(claude):
    prices = Config(claude.paths.config).prices
    small = prices.rates_of(request(NOW, 1000, model="claude-haiku-5-5"))
    assert prices.rates_of(request(NOW, 100_001, model="claude-haiku-5-5")).input == 0.5
    assert prices.rates_of(request(NOW + 9, 100_000, model="claude-haiku-5-5[1m]")) is small
    assert small.input == 0.1


def test_a_ping_to_an_unknown_model_is_budgeted_at_the_dearest_price(claude):
    ping = request(NOW, read=300_000, model="claude-opus-9")
    assert Config(claude.paths.config).prices.budgeted_usd(ping) == pytest.approx(0.3)


def test_a_model_with_all_five_prices_in_the_config_needs_no_table(claude):
    claude.config(prices={"house": {"input": 1, "write_5m": 2, "write_1h": 3, "read": 1, "output": 5}})
    assert at_risk(claude, "house") == 0.6


def test_the_config_overrides_a_price_or_adds_a_model(claude):
    claude.config(prices={"claude-opus-5-5": {"write_1h": 4.2}, "house": {"input": 1, "read": 0.1}})
    assert at_risk(claude, "claude-opus-5-5[1m]") == 1.2
    assert at_risk(claude, "house") is None
    assert "prices.house" in Config(claude.paths.config).problems[0]


def test_an_unknown_model_shows_its_tokens_and_no_price(claude):
    row = claude.session().turn(NOW, model="claude-opus-9").row(NOW + 1)
    assert Card(row).stake == "300k tokens (price unknown)"


@posix_only  # genai-prices does not load under Wine
def test_the_bundled_table_is_what_genai_prices_says():
    from scripts.update_prices import TABLE, build_models

    assert json.loads(TABLE.read_text())["models"] == build_models()
