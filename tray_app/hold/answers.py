"""Answers the mod (hooks/mod), which runs this as a program: a question on stdin, the answer on stdout."""

import sys
import time

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tray_app.host.lazy_imports import import_lazily
lazy from tray_app.claude.mod_status import ModFile
lazy from tray_app.claude.records import Usage
lazy from tray_app.claude.usage import lone_request
lazy from tray_app.core.cache_status import read_it_back
lazy from tray_app.core.events import Request
lazy from tray_app.core.holding import running_proxy
lazy from tray_app.core.ledger import Ledger, Outcome, Result, result_of_error
lazy from tray_app.core.models import parse_model
lazy from tray_app.core.pings import PingEconomics
lazy from tray_app.core.pricing import Prices
lazy from tray_app.core.session import Session
lazy from tray_app.core.stops import StopReason
lazy from tray_app.core.view import Row
lazy from tray_app.core.warming import Candidate, Step
lazy from tray_app.hold.booking import Booked, book, drop_claim, last_departure_at, record_outcome
lazy from tray_app.hold.returns import close_episode_if_returned, end_hold_if_prompted
lazy from tray_app.runtime.engine import Engine
lazy from tray_app.storage.config import Config
lazy from tray_app.storage.paths import Paths
lazy from tray_app.storage.state_file import StateFile
lazy from tray_app.storage.user_state import UserState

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
    """What the mod knows of its session, with the report of its last ping if that is what it has come for."""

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
    """A ping that has been booked, for the mod to send."""

    id: str
    prompt: str
    send_by: float
    abort_at: float


class Answer(Struct):
    """What the mod is to do, and when to ask again."""

    ask_at: float
    ping: Order | None = None
    veto: bool = False
    awaits_return: bool = False  # ask after the next turn too, even if the hold is over, to book what it saved


def answer(paths: Paths, question: Question, now: float) -> Answer:
    user_state = UserState(paths)
    engine = _read_session(paths, user_state, question, now)
    session = engine.session(question.session_id)
    assert session  # the engine has just been told of it

    if question.report:
        outcome = _outcome(question.report, session, engine.config.prices, now)
        record_outcome(user_state.ledger, paths.claude_dirs[0], question.report.ping_id, outcome)
        # After a pause: a fork that keeps coming back unsent would start a process at every tick.
        ask_at = now + _RETRY_SECONDS if outcome.result is Result.UNSENT else now
        return Answer(ask_at=ask_at, awaits_return=True)

    row = engine.row(question.session_id, now)
    if question.may_veto:
        return Answer(ask_at=now, veto=_vetoes_compaction(row, question))
    if row is None or running_proxy(session):  # a proxy's pings are cheaper, and it may give up at any time
        return Answer(ask_at=_next_look_at(row, now))
    return _next_step(user_state.ledger, row, question, now)


def _read_session(paths: Paths, user_state: UserState, question: Question, now: float) -> Engine:
    """An engine that knows the asking session, after ending its hold if the person has come back."""
    session_id = question.session_id
    config = Config(paths.config)
    wake_prefixes = config.settings.wake_prefixes
    end_hold_if_prompted(user_state.holds, session_id, question.transcript, now, wake_prefixes=wake_prefixes)
    engine = Engine(paths, config, user_state)
    engine.read_session(session_id, question.transcript, now)
    # Whatever its file says, a mod that asks is running.
    engine.learn(session_id, replace(question.status.as_event(), ask_at=now, failure=None))
    return engine


def _vetoes_compaction(row: Row | None, question: Question) -> bool:
    if row is None or not row.held:
        return False
    # Inside a turn the compaction is for a full window, and the session could not go on without it.
    return not row.mid_turn and not question.in_turn


def _next_look_at(row: Row | None, now: float) -> float:
    """When to see whether the proxy has sent its ping, or has left it to the mod."""
    latest = now + _LONGEST_WAIT_SECONDS
    if row is None or row.hold is None:
        return latest
    if row.hold.decision.step is Step.PING:
        return now + _RETRY_SECONDS
    return min(latest, row.hold.decision.ask_at)


def _next_step(ledger: StateFile[Ledger], row: Row, question: Question, now: float) -> Answer:
    """For a session whose pings are the mod's to send: books one if it is due."""
    session_id = question.session_id
    close_episode_if_returned(ledger, session_id, question.transcript, now)
    result = Answer(ask_at=now + _LONGEST_WAIT_SECONDS, awaits_return=session_id in ledger.value.episodes)
    if row.hold is None:
        drop_claim(ledger, session_id, now)
        return result

    candidate = _as_the_client_sees_it(row, question)
    decision, booked = book(ledger, candidate, row.hold.terms, now)
    if decision.reason in (StopReason.LEDGER_UNWRITABLE, StopReason.CONFIG):
        result.ask_at = now + _RETRY_FILES_SECONDS
    else:
        result.ask_at = min(result.ask_at, decision.ask_at)
    if booked and candidate.economics:
        result.ping = _order(booked, candidate.economics, now)
    return result


def _order(booked: Booked, economics: PingEconomics, now: float) -> Order:
    return Order(
        id=booked.id,
        prompt=PING_TEXT,
        send_by=min(economics.last_chance_at, now + _SEND_WITHIN_SECONDS),
        # The client retries by itself, and a try that left after the expiry would pay for the rewrite.
        abort_at=min(booked.give_up_at, last_departure_at(economics.expires_at)),
    )


def _as_the_client_sees_it(row: Row, question: Question) -> Candidate:
    """The row's candidate, corrected: the client knows of a model switch or a compaction before any file does."""
    candidate = replace(row.candidate, busy=row.candidate.busy or question.compacting)
    has_lost_its_context = question.cached_tokens is None and not row.in_flight
    if has_lost_its_context or _has_switched_model(row, question):
        return replace(candidate, obstacle=StopReason.COLD)
    return candidate


def _has_switched_model(row: Row, question: Question) -> bool:
    cached_for = parse_model(row.cache.model or "")
    in_use = parse_model(question.model)
    if cached_for is None or in_use is None:
        return False
    return cached_for.key != in_use.key


def _outcome(report: Report, session: Session, prices: Prices, now: float) -> Outcome:
    if report.reason in ("unsent", "nothing-to-fork"):
        return Outcome(Result.UNSENT)
    main = session.request
    if main is None or report.reason == "aborted":
        return Outcome(Result.UNKNOWN)
    ping = _with_recorded_ttl(lone_request(report.usage or Usage(), like=main, at=now), session)
    cost_usd = prices.budgeted_usd(ping)
    if report.reason == "api-error":
        return Outcome(result_of_error(report.status), cost_usd)  # the cost is of passes before the error
    if not ping.context_tokens:
        return Outcome(Result.UNKNOWN)
    result = Result.HIT if read_it_back(ping, main.context_tokens) else Result.MISS
    return Outcome(result, cost_usd)


def _with_recorded_ttl(ping: Request, session: Session) -> Request:
    """Adds the TTL of what the ping wrote, which the client records and does not tell the mod."""
    for recorded in reversed(session.pings):
        if (recorded.read_tokens, recorded.write_tokens) == (ping.read_tokens, ping.write_tokens):
            return replace(ping, write_1h_tokens=recorded.write_1h_tokens)
    return ping


def main() -> None:
    import_lazily()
    paths = Paths.of(sys.argv[1])
    question = msgspec.json.decode(sys.stdin.buffer.read(), type=Question)
    sys.stdout.buffer.write(msgspec.json.encode(answer(paths, question, time.time())))


if __name__ == "__main__":
    main()
