"""What a tray is given to show, through the whole life of a cache."""

import math
import re
import types

import pytest

from tray_app.tray.backend import TrayDisplay
from tray_app.tray.icon import IconKind
from tray_app.tray.items import walk

T = 1_790_000_000


def watched(claude, ttl):
    """Each instant that the tray is asked at, with the frame that is then on screen."""
    claude.session().turn(T, ttl=ttl)
    engine, frames = claude.engine(T + 1), []
    display = TrayDisplay(types.SimpleNamespace(show=frames.append))
    for now in (T + 1 + step / 4 for step in range((ttl - 1) * 4)):
        display.show(engine.view(now), now)
        yield now, frames[-1]


@pytest.mark.parametrize("ttl", [300, 3600])
def test_the_icon_label_tooltip_and_menu_never_disagree_or_lag(claude, ttl):
    for now, frame in watched(claude, ttl):
        minutes, seconds = divmod(math.ceil(T + ttl - now), 60)
        row = next(item.label for item in walk(frame.menu()) if item.key.startswith("session:"))
        clock = f"{minutes}:{seconds:02}"
        to_the_second = (clock, f"{minutes}m{seconds:02}" if minutes else f"{seconds}s")
        assert (frame.label, re.split(" +·", row)[0]) in (to_the_second, (f"{minutes}m", f"{minutes}m"))
        assert (frame.icon.shape is IconKind.SECONDS, frame.icon.number) == (not minutes, minutes or seconds)
        assert frame.tooltip.startswith(f"myapp: {minutes} min left" if minutes else f"myapp: {seconds} s left")


def test_an_hours_cache_is_drawn_once_a_minute_until_its_end_is_near(claude):
    drawn_at = {frame.now for now, frame in watched(claude, 3600) if now < T + 1800}
    assert len(drawn_at) == 30
