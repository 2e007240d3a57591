"""Answers the mod (hooks/mod), which runs this as a program: a question on stdin, the answer on stdout."""

import math
import sys
import time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tray_app.claude.mod_status import ModFile
from tray_app.claude.records import Usage
from tray_app.claude.usage import lone_request
from tray_app.core.cache_status import read_it_back
from tray_app.core.events import Request
from tray_app.core.holding import running_proxy
from tray_app.core.ledger import Outcome, Result, result_of_error
from tray_app.core.models import parse_model
from tray_app.core.pricing import Prices
from tray_app.core.session import Session
from tray_app.core.stops import StopReason
from tray_app.core.view import Row
from tray_app.core.warming import Candidate, Step
from tray_app.hold.booking import book, drop_claim, last_departure_at, record_outcome
from tray_app.hold.returns import close_episode_if_returned, end_hold_if_prompted
from tray_app.runtime.engine import Engine
from tray_app.storage.paths import Paths
from tray_app.storage.user_state import UserState

PING_TEXT = "This only keeps the prompt cache alive. Use no tools and do not think it over. Reply with the word ok."
# Other holds, the config and the session's own work can all move the next ping forward.
_LONGEST_WAIT_SECONDS = 60
_RETRY_SECONDS = 3
_RETRY_FILES_SECONDS = 10
_SEND_WITHIN_SECONDS = 5


class Report(Struct):
    """What became of a ping. `reason` is the fork's own, or "unsent"."""

    ping_id: str
    reason: str | None = None
    status: int | None = None
    usage: Usage | None = None


class Question(Struct):
    session_id: str
    transcript: str
    status: ModFile
    model: str
    in_turn: bool
    compacting: bool
    cached_tokens: int | None = None  # by the client; it has no figure after a compaction or /clear
    report: Report | None = None
    may_veto: bool = False  # the client is about to compact the conversation by itself


class Order(Struct):
    id: str
    prompt: str
    send_by: float
    abort_at: float


class Answer(Struct):
    ask_at: float
    ping: Order | None = None
    veto: bool = False
    awaits_return: bool = False  # ask after the next turn too, even if the hold is over, to book what it saved


def answer(paths: Paths, question: Question, now: float) -> Answer:
    session_id, user_state = question.session_id, UserState(paths)
    end_hold_if_prompted(user_state.holds, session_id, question.transcript, now)
    engine = Engine.for_session(paths, session_id, question.transcript, None, now, user_state)
    # Whatever its file says, a mod that asks is running.
    engine.tracker.learn(session_id, replace(question.status.as_event(), ask_at=now, failure=None))
    session = engine.tracker.sessions[session_id]

    if question.report:
        outcome = _outcome(question.report, session, engine.config.prices, now)
        record_outcome(user_state.ledger, paths.claude_dirs[0], question.report.ping_id, outcome)
        # Not at once: a fork that keeps coming back unsent would start a process at every tick.
        return Answer(ask_at=now + (_RETRY_SECONDS if outcome.result is Result.UNSENT else 0), awaits_return=True)

    row = engine.row(session_id, now)
    if question.may_veto:
        # Inside a turn it is for a full window, and the session could not go on without it.
        is_idle = row is not None and not row.mid_turn and not question.in_turn
        return Answer(ask_at=now, veto=bool(row and row.held and is_idle))
    if row is None or running_proxy(session):  # a proxy's pings are cheaper, and it may give up at any time
        return Answer(ask_at=_next_look_at(row, now))

    close_episode_if_returned(user_state.ledger, session_id, question.transcript, now)
    result = Answer(ask_at=now + _LONGEST_WAIT_SECONDS, awaits_return=session_id in user_state.ledger.value.episodes)
    if row.hold is None:
        drop_claim(user_state.ledger, session_id, now)
        return result

    candidate = _as_the_client_sees_it(row, question)
    decision, booked = book(user_state.ledger, candidate, row.hold.terms, now)
    result.ask_at = min(result.ask_at, decision.ask_at)
    if decision.reason in (StopReason.LEDGER_UNWRITABLE, StopReason.CONFIG):
        result.ask_at = now + _RETRY_FILES_SECONDS
    if booked and candidate.economics:
        result.ping = Order(
            id=booked.id,
            prompt=PING_TEXT,
            send_by=min(candidate.economics.last_chance_at, now + _SEND_WITHIN_SECONDS),
            # The client retries by itself, and a try that left after the expiry would pay for the rewrite.
            abort_at=min(booked.give_up_at, last_departure_at(candidate.economics.expires_at)),
        )
    return result


def _next_look_at(row: Row | None, now: float) -> float:
    """When to see whether the proxy has sent its ping, or has left it to the mod."""
    decision = row.hold.decision if row and row.hold else None
    if decision and decision.step is Step.PING:
        return now + _RETRY_SECONDS
    return min(now + _LONGEST_WAIT_SECONDS, decision.ask_at if decision else math.inf)


def _as_the_client_sees_it(row: Row, question: Question) -> Candidate:
    """The client knows of a model switch or a compaction before any file does."""
    cached_for, in_use = parse_model(row.cache.model or ""), parse_model(question.model)
    has_switched = cached_for and in_use and cached_for.key != in_use.key
    candidate = replace(row.candidate, busy=row.candidate.busy or question.compacting)
    if has_switched or (question.cached_tokens is None and not row.in_flight):
        return replace(candidate, obstacle=StopReason.COLD)
    return candidate


def _outcome(report: Report, session: Session, prices: Prices, now: float) -> Outcome:
    if report.reason in ("unsent", "nothing-to-fork"):
        return Outcome(Result.UNSENT)
    main = session.request
    if main is None or report.reason == "aborted":
        return Outcome(Result.UNKNOWN)
    ping = _with_details(lone_request(report.usage or Usage(), like=main, at=now), session)
    cost_usd = prices.budgeted_usd(ping)
    if report.reason == "api-error":
        return Outcome(result_of_error(report.status), cost_usd)  # the cost is of passes before the error
    if not ping.context_tokens:
        return Outcome(Result.UNKNOWN)
    return Outcome(Result.HIT if read_it_back(ping, main.context_tokens) else Result.MISS, cost_usd)


def _with_details(ping: Request, session: Session) -> Request:
    """The mod is told the counts alone. The client's record of the call also says for how long it wrote."""
    for recorded in reversed(session.pings):
        if (recorded.read_tokens, recorded.write_tokens) == (ping.read_tokens, ping.write_tokens):
            return replace(ping, write_1h_tokens=recorded.write_1h_tokens)
    return ping


if __name__ == "__main__":
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=Question)
    sys.stdout.buffer.write(msgspec.json.encode(answer(Paths.of(sys.argv[1]), asked, time.time())))
