"""The config file's keys, their limits and their defaults."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from tray_app.core.ttl import TTLS

Seconds = Annotated[float, Meta(ge=0, le=7 * 86400)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]

LARGE_TOKENS = 100_000
REMINDER_SECONDS = 600
WAITING_SECONDS = 120  # a session that has waited this long for the person raises its alert


class AlertRule(Struct, frozen=True, omit_defaults=True):
    """One entry of the config's `alerts`: when to alert, how, and for which sessions."""

    at: Seconds | str  # a string is "stop" or "waiting"
    type: Literal["bell", "sound", "countdown", "notify"] = "bell"
    count: Annotated[int, Meta(ge=0, le=20)] = 1
    sound: str | None = None
    label: str | None = None
    ttl: Literal[300, 3600, "5m", "1h"] | None = None
    min_tokens: Annotated[int, Meta(ge=0)] = 0
    min_cost: Dollars = 0
    or_from_cost: Dollars | None = None  # a known cost that makes up for too few tokens
    soonest_only: bool = False

    @property
    def threshold_seconds(self) -> float | None:
        """None for a rule that does not go by the time left."""
        return None if isinstance(self.at, str) else self.at

    @property
    def ttl_seconds(self) -> int | None:
        return TTLS[self.ttl] if isinstance(self.ttl, str) else self.ttl


class PriceOverride(Struct, frozen=True):
    """The user's own prices for a model, in dollars per million tokens."""

    input: Dollars | None = None
    write_5m: Dollars | None = None
    write_1h: Dollars | None = None
    read: Dollars | None = None
    output: Dollars | None = None


def _with_a_soft_sound(notification: AlertRule) -> tuple[AlertRule, AlertRule]:
    return notification, replace(notification, type="sound")


_LAST_MINUTE = AlertRule(60, "notify", ttl="5m", min_cost=0.25)
_WAITING = AlertRule("waiting", "notify")
_LARGE = AlertRule(REMINDER_SECONDS, "notify", ttl="1h", min_tokens=LARGE_TOKENS)

_QUIET_ALERTS = (*_with_a_soft_sound(_LAST_MINUTE), _WAITING)
_QUIET_REMINDERS = _with_a_soft_sound(replace(_LARGE, or_from_cost=0.5))
_ESCALATING_ALERTS = (
    AlertRule("stop", "bell", count=1, ttl="5m", min_cost=0.25),
    AlertRule(60, "bell", count=3, ttl="5m", min_cost=0.25),
    _LAST_MINUTE,
    AlertRule(30, "bell", count=5, ttl="5m", min_cost=0.25, soonest_only=True),
    AlertRule(10, "countdown", ttl="5m", min_cost=0.25, soonest_only=True),
    _WAITING,
)
_ESCALATING_REMINDERS = (*_with_a_soft_sound(_LARGE), *_with_a_soft_sound(replace(_LARGE, at=60)))


class Settings(Struct, frozen=True):
    """The whole config."""

    alerts: Literal["quiet", "escalating"] | tuple[AlertRule, ...] = "quiet"
    reminder: bool = True
    sound: bool = True
    cold_ttl: Annotated[float, Meta(ge=0, le=1e9)] = 600
    assumed_ttl: Annotated[int, Meta(gt=0, le=86400)] = 295
    claude_dirs: tuple[str, ...] = ()
    prices: dict[str, PriceOverride] = {}
    cold_send: Literal["off", "note", "confirm"] = "note"
    push: tuple[str, ...] = ()
    wake_prefixes: tuple[Annotated[str, Meta(min_length=1)], ...] = ()
    warm_budget_usd: Dollars = 10
    hold_max_pings: Annotated[int, Meta(ge=0)] = 30
    hold_for_subagents: bool = False

    @property
    def alerts_in_force(self) -> tuple[AlertRule, ...]:
        if self.alerts == "escalating":
            return _ESCALATING_ALERTS + (_ESCALATING_REMINDERS if self.reminder else ())
        rules = _QUIET_ALERTS if self.alerts == "quiet" else self.alerts
        return rules + (_QUIET_REMINDERS if self.reminder else ())
