"""Draws the icon.

Every kind has its own shape or ink, so none depends on colour alone, and an opaque fill, so none
depends on the panel's theme. Minutes are always on a tile and end in "m"; seconds are always on a disc.
Lengths and positions are fractions of the icon's side, from its top left corner.
"""

import io
from enum import Enum, auto
from functools import cache, lru_cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from tray_app.core.view import Look
from tray_app.files.bundled import bundled

Point = tuple[float, float]

GAUGE_STEPS = 16
_MOST_MINUTES = 99  # there is room for two digits
_BELOW_THE_MARK = 0.43
_OVERSAMPLE = 4  # Pillow draws jagged edges, which averaging a larger drawing smooths
_TWELVE_O_CLOCK_DEGREES = -90
_FONT_PIXELS = 96
_GLYPH_ROOM_PIXELS = 120  # more than any character of that font is wide or high

_GREEN = "#007A5A"
_LIGHT_GREEN = "#1FA67F"
_AMBER = "#F0BE28"
_RED = "#C82800"
_PALE_RED = "#FFB39E"
_ORANGE = "#FF7A1A"
_PALE_YELLOW = "#FFE9A8"
_SLATE = "#565D68"
_GREY = "#868D96"
_DARK = "#23262B"
_VIOLET = "#8A2BE2"
_ICE = "#3D8FD1"
_EMPTY_GAUGE = (128, 128, 128, 110)

# fmt: off
_FLAME = (
    (0.50, 0.10), (0.58, 0.24), (0.70, 0.38), (0.78, 0.53), (0.78, 0.68), (0.70, 0.82), (0.57, 0.89),
    (0.43, 0.89), (0.30, 0.82), (0.22, 0.68), (0.23, 0.53), (0.32, 0.36), (0.39, 0.47), (0.46, 0.30),
)
_FLAME_CORE = ((0.52, 0.50), (0.63, 0.67), (0.62, 0.80), (0.50, 0.88), (0.39, 0.80), (0.39, 0.68))
_BELL = (
    (0.50, 0.15), (0.63, 0.21), (0.70, 0.36), (0.72, 0.58), (0.82, 0.72), (0.60, 0.72), (0.57, 0.83),
    (0.43, 0.83), (0.40, 0.72), (0.18, 0.72), (0.28, 0.58), (0.30, 0.36), (0.37, 0.21),
)
# fmt: on
# From the centre to three of the snowflake's tips. The other three lie opposite.
_SNOWFLAKE_ARMS = ((0, 0.46), (0.4, 0.23), (0.4, -0.23))


class IconKind(Enum):
    """Which picture is drawn. The first three show minutes."""

    GREEN = auto()
    AMBER = auto()
    RED = auto()
    SECONDS = auto()
    HOT = auto()
    COLD = auto()
    MUTED = auto()
    UNTIMED = auto()
    EMPTY = auto()


class Mark(Enum):
    """A badge in the icon's corner, for what its number does not show. Each has a shape of its own."""

    WAITING = auto()
    RED = auto()
    AMBER = auto()


class Dot(NamedTuple):
    """The picture on a session's row in the menu."""

    look: Look
    is_waiting: bool = False


class IconSpec(NamedTuple):
    """All that decides how the icon looks."""

    shape: IconKind
    number: int = 0  # of minutes or seconds
    gauge: int = 0  # how many of GAUGE_STEPS are filled
    doubtful: bool = False
    mark: Mark | None = None


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


class _MinutesStyle(NamedTuple):
    fill: str
    ink: str
    gauge: str
    outline: str | None = None
    corner_radius: float = 0.17
    side_margin: float = 0.05
    top_and_bottom_margin: float = 0.17  # of the tile's height


_MINUTES_STYLES = {
    IconKind.GREEN: _MinutesStyle(fill=_GREEN, ink="white", gauge=_LIGHT_GREEN),
    IconKind.AMBER: _MinutesStyle(fill=_AMBER, ink="black", gauge=_AMBER),
    IconKind.RED: _MinutesStyle(
        fill="white",
        ink="black",
        gauge=_RED,
        outline=_RED,
        corner_radius=0,
        side_margin=0.14,
        top_and_bottom_margin=0.24,
    ),
}


class _Canvas:
    """An oversampled square image, drawn on in fractions of its side."""

    def __init__(self, size: int) -> None:
        self.one_pixel = 1 / size
        self._size = size
        self._side = size * _OVERSAMPLE
        self._image = Image.new("RGBA", (self._side, self._side))
        self._pen = ImageDraw.Draw(self._image)

    def finished(self) -> Image.Image:
        return self._image.resize((self._size, self._size), Image.Resampling.BOX)

    def snap(self, length: float) -> float:
        """Rounds to whole pixels of the finished icon, at least one, so that an edge there is sharp."""
        return max(1, round(length * self._size)) / self._size

    def tile(self, fill: str | None, *, bottom: float = 1, outline: str | None = None, radius: float = 0.17) -> None:
        corners = (0, 0, self._side - 1, self._pixels(bottom) - 1)
        outline_width = self._pixels(self.snap(0.08))
        self._pen.rounded_rectangle(corners, radius * self._side, fill=fill, outline=outline, width=outline_width)

    def disc(self, fill: str, *, rim: str, rim_degrees: float) -> None:
        corners = (0, 0, self._side - 1, self._side - 1)
        self._pen.ellipse(corners, fill)
        start = _TWELVE_O_CLOCK_DEGREES
        self._pen.arc(corners, start, start + rim_degrees, fill=rim, width=self._pixels(self.snap(0.09)))

    def rectangle(self, box: _Box, fill: str | tuple[int, ...]) -> None:
        self._pen.rectangle([self._pixels(edge) for edge in box], fill)

    def ellipse(self, box: _Box, fill: str) -> None:
        self._pen.ellipse([self._pixels(edge) for edge in box], fill)

    def polygon(self, points: tuple[Point, ...], fill: str) -> None:
        self._pen.polygon([(x * self._side, y * self._side) for x, y in points], fill)

    def line(self, start: Point, end: Point, fill: str, *, width: float) -> None:
        self._pen.line([value * self._side for value in (*start, *end)], fill, self._pixels(width))

    def text(self, text: str, box: _Box, ink: str) -> None:
        """Fills the box's height, and is squeezed to its width if need be."""
        left, top, right, bottom = (self._pixels(edge) for edge in box)
        glyphs = _glyphs(text)
        height = bottom - top
        natural_width = round(height * glyphs.width / glyphs.height)
        width = min(natural_width, right - left)
        centred_left = (left + right - width) // 2
        self._image.paste(ink, (centred_left, top), glyphs.resize((width, height)))

    def _pixels(self, length: float) -> int:
        return round(length * self._side)


@lru_cache(maxsize=32)
def draw(spec: IconSpec, size: int) -> Image.Image:
    """The icon, `size` pixels square. Each size is drawn anew, because scaling a larger icon down blurs it."""
    canvas = _Canvas(size)
    match spec.shape:
        case IconKind.GREEN | IconKind.AMBER | IconKind.RED:
            _minutes(canvas, spec)
        case IconKind.SECONDS:
            _seconds(canvas, spec)
        case IconKind.HOT:
            _flame(canvas)
        case IconKind.COLD:
            _snowflake(canvas)
        case IconKind.MUTED:
            _crossed_out_bell(canvas)
        case IconKind.UNTIMED:
            _question_mark(canvas)
        case IconKind.EMPTY:
            _dash(canvas)
    if spec.mark:
        _mark(canvas, spec.mark)
    return canvas.finished()


@cache
def draw_dot(dot: Dot, size: int) -> Image.Image:
    """As in the icon, each look has a shape as well as a colour, and a violet mark shows a wait."""
    canvas = _Canvas(size)
    box = _Box(0.16, 0.16, 0.84, 0.84)
    match dot.look:
        case Look.GREEN:
            canvas.ellipse(box, _LIGHT_GREEN)
        case Look.AMBER:
            canvas.polygon(((0.5, 0.1), (0.94, 0.86), (0.06, 0.86)), _AMBER)
        case Look.RED:
            canvas.rectangle(box, _RED)
        case Look.HOT:
            canvas.polygon(((0.24, 0.16), (0.86, 0.5), (0.24, 0.84)), _LIGHT_GREEN)  # as on a button that plays
        case Look.COLD:
            _snowflake(canvas)
        case Look.UNTIMED:
            canvas.ellipse(box, _GREY)
    if dot.is_waiting:
        canvas.ellipse(_Box(0.36, -0.04, 1.04, 0.64), "white")
        canvas.ellipse(_Box(0.42, 0.02, 0.98, 0.58), _VIOLET)
    return canvas.finished()


def as_png(image: Image.Image) -> bytes:
    png = io.BytesIO()
    image.save(png, "PNG")
    return png.getvalue()


def _mark(canvas: _Canvas, mark: Mark) -> None:
    """In the top right corner, above the minutes' unit. An edge sets it off from any fill."""
    match mark:
        case Mark.WAITING:
            canvas.ellipse(_Box(0.61, -0.04, 1.03, 0.38), "white")
            canvas.ellipse(_Box(0.66, 0.01, 0.98, 0.33), _VIOLET)
        case Mark.RED:
            canvas.rectangle(_Box(0.63, 0, 1, 0.36), "white")
            canvas.rectangle(_Box(0.69, 0.06, 0.92, 0.3), _RED)
        case Mark.AMBER:
            canvas.rectangle(_Box(0.63, 0, 1, 0.36), _DARK)
            canvas.polygon(((0.81, 0), (0.99, 0.31), (0.63, 0.31)), _AMBER)


def _minutes(canvas: _Canvas, spec: IconSpec) -> None:
    """A tile with the number and its unit, above a gauge."""
    style = _MINUTES_STYLES[spec.shape]
    if spec.doubtful and spec.shape is IconKind.GREEN:
        style = style._replace(fill=_SLATE)
    gauge_top = 1 - canvas.snap(1 / 8)
    tile_bottom = gauge_top - canvas.one_pixel
    canvas.tile(style.fill, bottom=tile_bottom, outline=style.outline, radius=style.corner_radius)
    canvas.rectangle(_Box(0, gauge_top, 1, 1), _EMPTY_GAUGE)
    canvas.rectangle(_Box(0, gauge_top, spec.gauge / GAUGE_STEPS, 1), style.gauge)

    top = canvas.snap(tile_bottom * style.top_and_bottom_margin)
    baseline = canvas.snap(tile_bottom * (1 - style.top_and_bottom_margin))
    unit_top = top if spec.doubtful else canvas.snap(tile_bottom * 0.42)
    if spec.mark:
        top += canvas.one_pixel
        baseline += canvas.one_pixel
        unit_top = canvas.snap(_BELOW_THE_MARK)

    margin = canvas.snap(style.side_margin)
    digits = str(min(spec.number, _MOST_MINUTES))
    unit_left = canvas.snap(0.625 if len(digits) > 1 else 0.47)
    canvas.text(digits, _Box(margin * 0.7, top, unit_left - 0.04, baseline), style.ink)
    unit = "?" if spec.doubtful else "m"
    canvas.text(unit, _Box(unit_left, unit_top, 1 - margin, baseline), style.ink)


def _seconds(canvas: _Canvas, spec: IconSpec) -> None:
    """A disc with the number, whose rim is the gauge."""
    canvas.disc(_RED, rim=_PALE_RED, rim_degrees=360 * spec.gauge / GAUGE_STEPS)
    text = str(spec.number)
    if spec.doubtful:
        text += "?"
    elif len(text) == 1:
        text += "s"
    box = _Box(0.16, canvas.snap(0.26), 0.84, canvas.snap(0.74))
    if spec.mark:  # which would cover the second digit
        box = _Box(0.16, canvas.snap(_BELOW_THE_MARK), 0.8, canvas.snap(0.82))
    canvas.text(text, box, "white")


def _flame(canvas: _Canvas) -> None:
    canvas.tile(_DARK)
    canvas.polygon(_FLAME, _ORANGE)
    canvas.polygon(_FLAME_CORE, _PALE_YELLOW)


def _snowflake(canvas: _Canvas) -> None:
    for x, y in _SNOWFLAKE_ARMS:
        canvas.line((0.5 - x, 0.5 - y), (0.5 + x, 0.5 + y), _ICE, width=0.11)
        _twigs(canvas, x, y)
        _twigs(canvas, -x, -y)


def _twigs(canvas: _Canvas, x: float, y: float) -> None:
    """A pair that forks off the arm whose tip is at (x, y) from the centre."""
    fork_x = x * 0.6
    fork_y = y * 0.6
    for sideways in (0.33, -0.33):
        tip = (0.5 + fork_x * 1.4 - y * sideways, 0.5 + fork_y * 1.4 + x * sideways)
        canvas.line((0.5 + fork_x, 0.5 + fork_y), tip, _ICE, width=0.07)


def _crossed_out_bell(canvas: _Canvas) -> None:
    canvas.tile(_SLATE)
    canvas.polygon(_BELL, "white")
    canvas.line((0.2, 0.1), (0.9, 0.8), _SLATE, width=0.13)  # a gap that sets the stroke off from the bell
    canvas.line((0.15, 0.15), (0.85, 0.85), "white", width=0.1)


def _question_mark(canvas: _Canvas) -> None:
    canvas.tile(_SLATE)
    canvas.text("?", _Box(0.2, 0.17, 0.8, 0.83), "white")


def _dash(canvas: _Canvas) -> None:
    canvas.tile(None, outline=_GREY)
    canvas.line((0.3, 0.5), (0.7, 0.5), _GREY, width=0.125)


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(bundled("assets", "icon-font.ttf"), _FONT_PIXELS, layout_engine=ImageFont.Layout.BASIC)


def _glyphs(text: str) -> Image.Image:
    """The text as a mask, cropped to its ink."""
    mask = Image.new("L", (_GLYPH_ROOM_PIXELS * len(text), _GLYPH_ROOM_PIXELS))
    ImageDraw.Draw(mask).text((0, 0), text, fill=255, font=_font())
    return mask.crop(mask.getbbox())
