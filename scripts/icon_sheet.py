"""Draws every look of the icon at 16, 22 and 32 px on a light and a dark panel: icon_sheet.py OUT.png"""

import sys

from PIL import Image

from tray_app.outputs.tray.icon import Face, Shape, draw

FACES = [
    *(Face(Shape.GREEN, 58, 16), Face(Shape.GREEN, 4, 14), Face(Shape.AMBER, 9, 3), Face(Shape.RED, 1, 1)),
    *(Face(Shape.SECONDS, 38, 11), Face(Shape.SECONDS, 6, 2), Face(Shape.GREEN, 47, 13, doubtful=True)),
    *map(Face, (Shape.HOT, Shape.COLD, Shape.MUTED, Shape.UNTIMED, Shape.EMPTY)),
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
