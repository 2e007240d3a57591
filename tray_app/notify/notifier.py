"""Delivers alerts. Each channel's calls come from one thread, may block, and raise when they fail."""

from collections.abc import Sequence
from typing import Protocol

from tray_app.core.settings import AlertRule
from tray_app.present.messages import Button, Message


class ChannelError(Exception):
    """Its text is shown to the user, so it must hold no secret."""


class NoService(ChannelError):
    """Nothing was there to take it, so trying again cannot show it twice."""


class Notifier(Protocol):
    @property
    def available(self) -> bool:
        """False where there is no desktop."""

    def show(self, key: int, message: Message, seconds: float, buttons: Sequence[Button]) -> None: ...

    def close(self, key: int) -> None: ...


class Speaker(Protocol):
    def play(self, rule: AlertRule) -> None:
        """Returns once the sound is over."""
