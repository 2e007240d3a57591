import pytest

pytest.importorskip("jeepney", reason="needs Linux")

from tray_app.tray.linux.gnome_screen import primary_height

LAPTOP, DESK = ("eDP-1", "", "", ""), ("DP-1", "", "", "")


def mode(width, height, flag):
    return f"{width}x{height}", width, height, 60.0, 1.0, [1.0, 2.0], {flag: ("b", True)}


MONITORS = [
    (LAPTOP, [mode(1366, 768, "is-current")], {}),
    (DESK, [mode(5120, 2880, "is-preferred"), mode(3840, 2160, "is-current"), mode(800, 600, "is-interlaced")], {}),
]


@pytest.mark.parametrize(
    ("scale", "transform", "height"),
    [(1.0, 0, 2160), (2.0, 0, 1080), (1.5, 0, 1440), (2.0, 1, 1920), (2.0, 2, 1080), (1.0, 7, 3840)],
)
def test_the_height_is_that_of_the_primary_monitors_current_mode_scaled_and_turned(scale, transform, height):
    layout = [(0, 0, 1.0, 0, False, [LAPTOP], {}), (1366, 0, scale, transform, True, [DESK], {})]
    assert primary_height(MONITORS, layout) == height


def test_with_every_monitor_off_there_is_no_height():
    assert primary_height(MONITORS, []) is None
