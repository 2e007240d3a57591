"""Starts a hold without asking whether it can work, and adds up the ledger."""

import time

from tray_app.core.holding import Hold, Holds
from tray_app.core.ledger import Day
from tray_app.storage.user_state import UserState


def hold(claude, session_id="s1", seconds=7200, now=None):
    now = now or time.time()
    UserState(claude.paths).holds.update(lambda holds: Holds(holds.sessions | {session_id: Hold(now, now + seconds)}))


def booked(claude):
    days = UserState(claude.paths).ledger.value.days.values()
    return Day(*(round(sum(getattr(day, name) for day in days), 2) for name in Day.__struct_fields__))
