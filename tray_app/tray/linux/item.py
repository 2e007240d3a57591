"""The StatusNotifierItem interface: the icon, its label and its tooltip, as a panel fetches them."""

import html

from PIL import Image

from tray_app.tray.icon import draw
from tray_app.tray.linux import dbusmenu
from tray_app.tray.linux.interface import Interface, Method, Properties
from tray_app.tray.state import TrayState

INTERFACE = Interface(
    name="org.kde.StatusNotifierItem",
    path="/StatusNotifierItem",
    # Activate is left out: a host that finds it missing opens the menu on a left click.
    methods={
        "ContextMenu": Method(takes=("i", "i")),
        "SecondaryActivate": Method(takes=("i", "i")),
        "Scroll": Method(takes=("i", "s")),
    },
    signals={"NewIcon": (), "NewToolTip": (), "NewStatus": ("s",), "XAyatanaNewLabel": ("s", "s")},
)
LABEL_GUIDE = "00:00"  # the widest that the label gets
_SIZES = (16, 22, 32, 48)


def properties(state: TrayState, label: str, *, with_pictures: bool) -> Properties:
    """Panels ask for one property at a time, and only one of them needs the icon to be drawn."""
    heading, _, detail = state.tooltip.partition("\n")
    pictures = [_pixmap(draw(state.icon, size)) for size in _SIZES] if with_pictures else []
    return {
        "Category": ("s", "ApplicationStatus"),
        "Id": ("s", "warmtray"),
        "Title": ("s", "warmtray"),
        "Status": ("s", "Active"),
        "IconPixmap": ("a(iiay)", pictures),
        "IconAccessibleDesc": ("s", heading),
        "ToolTip": ("(sa(iiay)ss)", ("", [], heading, html.escape(detail, quote=False))),
        "XAyatanaLabel": ("s", label),
        "XAyatanaLabelGuide": ("s", LABEL_GUIDE),
        "ItemIsMenu": ("b", True),
        "Menu": ("o", dbusmenu.INTERFACE.path),
        # We have no use for these, but panels ask.
        "WindowId": ("i", 0),
        "IconName": ("s", ""),
        "IconThemePath": ("s", ""),
        "OverlayIconName": ("s", ""),
        "AttentionIconName": ("s", ""),
        "OverlayIconPixmap": ("a(iiay)", []),
        "AttentionIconPixmap": ("a(iiay)", []),
    }


def _pixmap(image: Image.Image) -> tuple[int, int, bytes]:
    """The protocol wants the alpha first."""
    red, green, blue, alpha = image.split()
    return image.width, image.height, Image.merge("RGBA", (alpha, red, green, blue)).tobytes()
