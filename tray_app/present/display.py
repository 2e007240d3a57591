"""What the loop needs of anything that shows the view."""

from typing import Protocol

from tray_app.core.view import View


class Display(Protocol):
    """The tray, or one of `watch`'s displays."""

    def show(self, view: View, now: float) -> float:
        """Returns when it next needs to be called, if the view stays the same."""

    def close(self) -> None: ...
