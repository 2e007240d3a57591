"""Draws the icon.

Every look has its own shape or ink, so none depends on colour alone, and an opaque fill, so none
depends on the panel's theme. Minutes are always on a tile and end in "m"; seconds are always on a disc.
"""

from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from tray_app.files.bundled import bundled

GAUGE_STEPS = 16
_OVERSAMPLE = 4
_GREEN, _AMBER, _RED, _ORANGE = "#007A5A", "#F0BE28", "#C82800", "#FF7A1A"
_SLATE, _GREY, _DARK, _ICE = "#565D68", "#868D96", "#23262B", "#3D8FD1"
_TRACK = (128, 128, 128, 110)
# Outlines on a unit square.
_FLAME = (
    *((0.50, 0.10), (0.58, 0.24), (0.70, 0.38), (0.78, 0.53), (0.78, 0.68), (0.70, 0.82), (0.57, 0.89)),
    *((0.43, 0.89), (0.30, 0.82), (0.22, 0.68), (0.23, 0.53), (0.32, 0.36), (0.39, 0.47), (0.46, 0.30)),
)
_FLAME_CORE = ((0.52, 0.50), (0.63, 0.67), (0.62, 0.80), (0.50, 0.88), (0.39, 0.80), (0.39, 0.68))
_BELL = (
    *((0.50, 0.15), (0.63, 0.21), (0.70, 0.36), (0.72, 0.58), (0.82, 0.72), (0.60, 0.72), (0.57, 0.83)),
    *((0.43, 0.83), (0.40, 0.72), (0.18, 0.72), (0.28, 0.58), (0.30, 0.36), (0.37, 0.21)),
)


class IconKind(Enum):
    GREEN = auto()
    AMBER = auto()
    RED = auto()
    SECONDS = auto()
    HOT = auto()
    COLD = auto()
    MUTED = auto()
    UNTIMED = auto()
    EMPTY = auto()


class IconSpec(NamedTuple):
    shape: IconKind
    number: int = 0
    gauge: int = 0  # of GAUGE_STEPS
    doubtful: bool = False


@lru_cache(32)
def draw(face: IconSpec, size: int) -> Image.Image:
    """Drawn for this very size: scaling a larger one down blurs it."""
    canvas = _Canvas(size)
    match face.shape:
        case IconKind.GREEN | IconKind.AMBER | IconKind.RED:
            _minutes(canvas, face)
        case IconKind.SECONDS:
            _seconds(canvas, face)
        case IconKind.HOT:
            canvas.tile(_DARK)
            canvas.polygon(_FLAME, _ORANGE)
            canvas.polygon(_FLAME_CORE, "#FFE9A8")
        case IconKind.COLD:
            for x, y in ((0, 0.46), (0.4, 0.23), (0.4, -0.23)):
                canvas.line((0.5 - x, 0.5 - y), (0.5 + x, 0.5 + y), _ICE, 0.11)
                for side in (0.6, -0.6):
                    fork = (0.5 + x * side, 0.5 + y * side)
                    for turn in (0.33, -0.33):
                        canvas.line(
                            fork, (0.5 + x * side * 1.4 - y * turn, 0.5 + y * side * 1.4 + x * turn), _ICE, 0.07
                        )
        case IconKind.MUTED:
            canvas.tile(_SLATE)
            canvas.polygon(_BELL, "white")
            canvas.line((0.2, 0.1), (0.9, 0.8), _SLATE, 0.13)
            canvas.line((0.15, 0.15), (0.85, 0.85), "white", 0.1)
        case IconKind.UNTIMED:
            canvas.tile(_SLATE)
            canvas.text("?", (0.2, 0.17, 0.8, 0.83), "white")
        case IconKind.EMPTY:
            canvas.tile(None, outline=_GREY)
            canvas.line((0.3, 0.5), (0.7, 0.5), _GREY, 0.125)
    return canvas.image.resize((size, size), Image.Resampling.BOX)


def _minutes(canvas: "_Canvas", face: IconSpec) -> None:
    bar = canvas.snap(1 / 8)
    bottom = 1 - bar - 1 / canvas.size
    colour, ink = {IconKind.GREEN: (_GREEN, "white"), IconKind.AMBER: (_AMBER, "black"), IconKind.RED: (_RED, "black")}[
        face.shape
    ]
    if face.shape is IconKind.RED:
        canvas.tile("white", bottom, outline=_RED, radius=0)
    else:
        canvas.tile(_SLATE if face.doubtful and face.shape is IconKind.GREEN else colour, bottom)
    canvas.box((0, 1 - bar, 1, 1), _TRACK)
    canvas.box((0, 1 - bar, face.gauge / GAUGE_STEPS, 1), "#1FA67F" if face.shape is IconKind.GREEN else colour)
    margin = 0.24 if face.shape is IconKind.RED else 0.17
    top, base = canvas.snap(bottom * margin), canvas.snap(bottom * (1 - margin))
    edge = canvas.snap(0.14 if face.shape is IconKind.RED else 0.05)
    split = canvas.snap(0.625 if face.number >= 10 else 0.47)
    canvas.text(str(min(face.number, 99)), (edge * 0.7, top, split - 0.04, base), ink)
    unit_top = top if face.doubtful else canvas.snap(bottom * 0.42)
    canvas.text("?" if face.doubtful else "m", (split, unit_top, 1 - edge, base), ink)


def _seconds(canvas: "_Canvas", face: IconSpec) -> None:
    whole, ring = (0, 0, canvas.pixels - 1, canvas.pixels - 1), round(canvas.snap(0.09) * canvas.pixels)
    canvas.pen.ellipse(whole, _RED)
    canvas.pen.arc(whole, -90, -90 + 360 * face.gauge / GAUGE_STEPS, "#FFB39E", ring)
    text = f"{face.number}{'?' if face.doubtful else 's' if face.number < 10 else ''}"
    canvas.text(text, (0.16, canvas.snap(0.26), 0.84, canvas.snap(0.74)), "white")


class _Canvas:
    """Takes coordinates from 0 to 1."""

    def __init__(self, size: int) -> None:
        self.size, self.pixels = size, size * _OVERSAMPLE
        self.image = Image.new("RGBA", (self.pixels, self.pixels))
        self.pen = ImageDraw.Draw(self.image)

    def snap(self, length: float) -> float:
        return max(1, round(length * self.size)) / self.size

    def tile(self, fill: str | None, bottom: float = 1, outline: str | None = None, radius: float = 0.17) -> None:
        corners = (0, 0, self.pixels - 1, round(bottom * self.pixels) - 1)
        self.pen.rounded_rectangle(corners, radius * self.pixels, fill, outline, round(self.snap(0.08) * self.pixels))

    def box(self, corners: tuple[float, float, float, float], fill: str | tuple[int, ...]) -> None:
        self.pen.rectangle([round(value * self.pixels) for value in corners], fill)

    def polygon(self, points: tuple[tuple[float, float], ...], fill: str) -> None:
        self.pen.polygon([(x * self.pixels, y * self.pixels) for x, y in points], fill)

    def line(self, start: tuple[float, float], end: tuple[float, float], fill: str, width: float) -> None:
        self.pen.line([value * self.pixels for value in (*start, *end)], fill, round(width * self.pixels))

    def text(self, text: str, corners: tuple[float, float, float, float], ink: str) -> None:
        """Fills the box's height, and is squeezed to its width if need be."""
        left, top, right, bottom = (round(value * self.pixels) for value in corners)
        glyphs = _glyphs(text)
        width = min(right - left, round((bottom - top) * glyphs.width / glyphs.height))
        self.image.paste(ink, ((left + right - width) // 2, top), glyphs.resize((width, bottom - top)))


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(bundled("assets", "icon-font.ttf"), 96, layout_engine=ImageFont.Layout.BASIC)


def _glyphs(text: str) -> Image.Image:
    mask = Image.new("L", (110 * len(text), 120))
    ImageDraw.Draw(mask).text((0, 0), text, 255, _font())
    return mask.crop(mask.getbbox())
