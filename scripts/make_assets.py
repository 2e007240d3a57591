"""Writes the bundled sounds, app icon and icon font, the last from DejaVu Sans Bold: make_assets.py FONT.ttf"""

import math
import struct
import sys
import wave
from pathlib import Path

from fontTools import subset

from tray_app.tray.icon import IconKind, IconSpec, draw

ASSETS = Path(__file__).parent.parent / "assets"
RATE = 22050
# Each note is its start in seconds, its pitch in hertz and how fast it dies away.
SOUNDS = {
    "chime": (0.26, 0.35, [(0, 880, 16)]),
    "reminder": (0.9, 0.3, [(0, 659.3, 7), (0.16, 987.8, 6)]),
    "tick": (0.07, 0.25, [(0, 1320, 70)]),
}


def write_sound(name: str, seconds: float, volume: float, notes: list[tuple[float, float, float]]) -> None:
    samples = []
    for index in range(int(seconds * RATE)):
        now = index / RATE
        value = 0.0
        for start, hertz, decay in notes:
            if (age := now - start) >= 0:
                tone = math.sin(math.tau * hertz * age) + 0.2 * math.sin(math.tau * 2 * hertz * age)
                value += tone * math.exp(-decay * age) * min(1, age / 0.004)
        samples.append(round(32767 * volume * value * min(1, (seconds - now) / 0.02)))
    with wave.open(str(ASSETS / "sounds" / f"{name}.wav"), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{len(samples)}h", *samples))


if __name__ == "__main__":
    for sound_name, recipe in SOUNDS.items():
        write_sound(sound_name, *recipe)
    subset.main([sys.argv[1], "--text=0123456789ms?", "--no-hinting", f"--output-file={ASSETS / 'icon-font.ttf'}"])
    draw(IconSpec(IconKind.HOT), 128).save(ASSETS / "warmtray.png", optimize=True)
