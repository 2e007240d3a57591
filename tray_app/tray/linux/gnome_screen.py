"""Asks GNOME how tall the screen with its top bar is."""

from typing import Any

import jeepney

_NAME = "org.gnome.Mutter.DisplayConfig"
_ADDRESS = jeepney.DBusAddress("/org/gnome/Mutter/DisplayConfig", _NAME, _NAME)
_STATE_SIGNATURE = "ua((ssss)a(siiddada{sv})a{sv})a(iiduba(ssss)a{sv})a{sv}"
_SIDEWAYS_TRANSFORMS = (1, 3, 5, 7)  # turned by 90 or 270 degrees, flipped or not

CHANGED = jeepney.MatchRule(type="signal", interface=_NAME, member="MonitorsChanged")


def question() -> Any:
    return jeepney.new_method_call(_ADDRESS, "GetCurrentState")


def height_in(reply: Any) -> int | None:
    """None if the reply is an error."""
    if reply.header.fields.get(jeepney.HeaderFields.signature) != _STATE_SIGNATURE:
        return None
    _, monitors, logical_monitors, _ = reply.body
    return primary_height(monitors, logical_monitors)


def primary_height(monitors: list[Any], logical_monitors: list[Any]) -> int | None:
    """In the pixels that a menu is measured in.

    The layout mode makes no difference: the logical one shrinks the screen by the scale,
    and the physical one, as on X11, enlarges the menu by it.
    """
    sizes = _current_sizes(monitors)
    for _x, _y, scale, transform, is_primary, monitor_ids, _ in logical_monitors:
        size = sizes.get(monitor_ids[0])  # any others mirror the first
        if is_primary and size:
            width, height = size
            upright_height = width if transform in _SIDEWAYS_TRANSFORMS else height
            return int(upright_height / scale)
    return None


def _current_sizes(monitors: list[Any]) -> dict[object, tuple[int, int]]:
    sizes = {}
    for monitor_id, modes, _ in monitors:
        for _name, width, height, *_, properties in modes:
            if properties.get("is-current") == ("b", True):
                sizes[monitor_id] = width, height
    return sizes
