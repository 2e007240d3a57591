"""A program that holds its standard input on the X11 clipboard until something else is copied.

X11 stores nothing: the program that copied has to answer each paste.
"""

import os
import sys
from typing import Any

lazy from Xlib import X, Xatom
lazy from Xlib.display import Display
lazy from Xlib.protocol.event import SelectionNotify

TEXT_TARGETS = ("UTF8_STRING", "text/plain;charset=utf-8")
BITS_PER_BYTE = 8
BITS_PER_ATOM = 32


def _hold(text: bytes) -> None:
    display = Display()
    clipboard = display.get_atom("CLIPBOARD")
    owner = display.screen().root.create_window(x=0, y=0, width=1, height=1, border_width=0, depth=X.CopyFromParent)
    owner.set_selection_owner(clipboard, X.CurrentTime)
    if display.get_selection_owner(clipboard) != owner:
        sys.exit(1)
    if sys.platform != "win32" and os.fork():
        os._exit(0)  # tells the caller that the text is there, and leaves the connection to the child
    while (event := display.next_event()).type != X.SelectionClear:
        if event.type == X.SelectionRequest:
            _answer(display, event, text)


def _answer(display: Any, request: Any, text: bytes) -> None:
    text_targets = [display.get_atom(name) for name in TEXT_TARGETS]
    list_target = display.get_atom("TARGETS")
    destination = request.property or request.target
    if request.target == list_target:
        request.requestor.change_property(destination, Xatom.ATOM, BITS_PER_ATOM, [list_target, *text_targets])
    elif request.target in text_targets:
        request.requestor.change_property(destination, request.target, BITS_PER_BYTE, text)
    else:
        destination = X.NONE
    notice = SelectionNotify(
        time=request.time,
        requestor=request.requestor,
        selection=request.selection,
        target=request.target,
        property=destination,
    )
    request.requestor.send_event(notice)
    display.flush()


if __name__ == "__main__":
    _hold(sys.stdin.buffer.read())
