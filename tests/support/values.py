"""Builds requests, sessions, rows and views as plain values, with no files and no clock.

busy = session("a", request(T, ttl=300), Sent(T + 10))
view(T + 20, busy, session("b", request(T))).lead
"""

from pathlib import PurePosixPath

from msgspec.structs import replace

from tray_app.core.events import Located, Request
from tray_app.core.pricing import Price, Prices, PriceTable, Rates
from tray_app.core.projects import Project
from tray_app.core.rows import build_row
from tray_app.core.session import Session, apply
from tray_app.core.settings import Settings
from tray_app.core.view import ViewInputs, build_view

MODEL = "claude-opus-5-5"
# So 300k tokens put $2.34 at risk in a 1 h cache, and $1.44 in a 5 min one. Any other model has no price.
RATES = Rates(input=4, write_5m=5, write_1h=8, read=0.2, output=20)
PRICE_TABLE = PriceTable(as_of="2027-01-02", models={MODEL: [Price(RATES)]})

_DEFAULT_SETTINGS = Settings()
_NO_INPUTS = ViewInputs()


def request(at, tokens=300_000, ttl=3600, *, read=0, **fields):
    """Starts and is answered at `at`, writes what it does not read, and ends its turn unless it calls `tools`."""
    written = tokens - read
    usual = Request(
        id=f"request-{at}",
        started_at=at,
        answered_at=at,
        model=MODEL,
        ttl_seconds=ttl,
        context_tokens=tokens,
        read_tokens=read,
        write_tokens=written,
        write_1h_tokens=written if ttl == 3600 else 0,
        ends_turn=not fields.get("tools"),
    )
    return replace(usual, **fields)


def session(session_id, *events):
    """It is in the project /projects/SESSION_ID, unless a Located event names another folder."""
    result = Session(session_id)
    for event in events:
        result = apply(result, event)
    if result.location is None:
        result = apply(result, Located(f"/projects/{session_id}", headless=False))
    return result


def row(now, one_session, *, settings=_DEFAULT_SETTINGS, inputs=_NO_INPUTS):
    prices = Prices(PRICE_TABLE, settings.prices)
    return build_row(one_session, _project, inputs, settings, prices, now=now)


def view(now, *sessions, settings=_DEFAULT_SETTINGS, inputs=_NO_INPUTS, problems=()):
    rows = [row(now, one, settings=settings, inputs=inputs) for one in sessions]
    return build_view(rows, inputs, settings, problems, now)


def _project(cwd, name):
    folder = PurePosixPath(cwd or "/")
    return Project(str(folder), name or folder.name, parents=tuple(map(str, folder.parents)))
