"""What a notifier and a speaker owe their caller. Each is called from one thread, may block, and raises on failure."""

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from tray_app.core.settings import AlertRule
from tray_app.present.actions import Action, Offer
from tray_app.present.findings import Finding
from tray_app.present.messages import Message

# In `warmtray doctor`.
SUBJECT = "Notifications"
TEST_SUBJECT = "Test message"


class ChannelError(Exception):
    """Its text is shown to the user, so it must hold no secret."""


class Notification(Struct, frozen=True):
    """A message to put on the screen."""

    message: Message
    seconds: float
    key: int  # to withdraw it by
    click: Action | None = None  # on its body
    buttons: Sequence[Offer] = ()


TEST_NOTIFICATION = Notification(Message("warmtray doctor", "Notifications reach you."), seconds=10, key=0)


class Abilities(Struct, frozen=True):
    """What a notifier can do besides showing text. It is asked for nothing else."""

    click: bool = False
    buttons: bool = False
    withdrawal: bool = False


class Notifier(Protocol):
    """Shows notifications on one kind of desktop. A new one is a file here, and a line in `choose.py`."""

    abilities: Abilities

    def has_desktop(self) -> bool:
        """False where nobody could see a notification, as over SSH, or we cannot tell. Push then does not wait."""

    def show(self, notification: Notification) -> None: ...

    def withdraw(self, key: int) -> None: ...

    def diagnose(self) -> Finding:
        """Whether there is a service, and leave to use it. It shows nothing."""

    def send_test(self) -> Finding:
        """Shows `TEST_NOTIFICATION`, and says as much about its delivery as the system tells."""


class Speaker(Protocol):
    """Plays the sounds of alerts."""

    def play(self, rule: AlertRule) -> None:
        """Returns once the sound is over."""
