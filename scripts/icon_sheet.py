"""Draws every look of the icon at 16, 22 and 32 px on a light and a dark panel: icon_sheet.py OUT.png"""

import sys

from PIL import Image

from tray_app.tray.icon import IconKind, IconSpec, Mark, draw

FACES = [
    *(
        IconSpec(IconKind.GREEN, 58, 16),
        IconSpec(IconKind.GREEN, 4, 14),
        IconSpec(IconKind.AMBER, 9, 3),
        IconSpec(IconKind.RED, 1, 1),
    ),
    *(
        IconSpec(IconKind.SECONDS, 38, 11),
        IconSpec(IconKind.SECONDS, 6, 2),
        IconSpec(IconKind.GREEN, 47, 13, doubtful=True),
    ),
    *map(IconSpec, (IconKind.HOT, IconKind.COLD, IconKind.MUTED, IconKind.UNTIMED, IconKind.EMPTY)),
    IconSpec(IconKind.GREEN, 47, 13, mark=Mark.WAITING),
    IconSpec(IconKind.GREEN, 4, 14, mark=Mark.AMBER),
    IconSpec(IconKind.SECONDS, 38, 11, mark=Mark.RED),
]
SIZES, CELL = (16, 22, 32), 40

if __name__ == "__main__":
    sheet = Image.new("RGBA", (CELL * len(FACES), CELL * len(SIZES) * 2), "#F1F1F1")
    sheet.paste("#1F2023", (0, sheet.height // 2, sheet.width, sheet.height))
    for line, size in enumerate(SIZES * 2):
        for column, face in enumerate(FACES):
            margin = (CELL - size) // 2
            sheet.alpha_composite(draw(face, size), (column * CELL + margin, line * CELL + margin))
    sheet.save(sys.argv[1], optimize=True)
