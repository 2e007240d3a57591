"""Works out what a session is doing, which never decides whether its cache is warm."""

import math

from msgspec import Struct

from tray_app.core.events import Activity, WaitingFor
from tray_app.core.instants import is_after, latest
from tray_app.core.session import Session

# The Stop hook and the registry report the end of a turn up to 0.2 s before its reply is on disk.
FLUSH_SECONDS = 0.5
ASKING_TOOLS = {"AskUserQuestion": WaitingFor.ANSWER, "ExitPlanMode": WaitingFor.APPROVAL}
_ROUNDING_SECONDS = 1  # some sources write whole seconds


class Need(Struct, frozen=True, gc=False):
    """A session cannot go on until the person approves or answers something."""

    waiting_for: WaitingFor
    since: float


def activity(session: Session, ttl_seconds: float, now: float) -> Activity:
    """The registry's word if it has one, and else what the transcript and the hook suggest."""
    if has_ended(session):
        return Activity.ENDED
    registrys_word = _registrys_word(session)
    if registrys_word is not Activity.UNKNOWN:
        return registrys_word

    request = session.request
    answered_at = request.answered_at if request else None
    rested_at = _rested_at(session)
    prompted_at = latest(session.sent_at, _hook_saw_prompt_at(session))
    if prompted_at and is_after(prompted_at, latest(rested_at, answered_at)):
        return Activity.WORKING if now < prompted_at + ttl_seconds else Activity.UNKNOWN
    if request and request.tools and is_after(answered_at, rested_at):
        return Activity.WAITING if _asks_for(session) else Activity.WORKING
    return Activity.IDLE if request or rested_at else Activity.UNKNOWN


def need(session: Session, doing: Activity) -> Need | None:
    if doing is not Activity.WAITING:
        return None
    asked_for = _asks_for(session)
    process = session.process
    if process and process.activity is Activity.WAITING:
        # The tool is the surer sign of which it is: the client asks for a plan's approval as it does for an answer.
        return Need(asked_for or process.waiting_for, process.activity_at) if process.waiting_for else None
    return Need(asked_for, session.request.answered_at) if asked_for and session.request else None


def _asks_for(session: Session) -> WaitingFor | None:
    """By the tools that the last reply has called."""
    tools = session.request.tools if session.request else ()
    return next((ASKING_TOOLS[tool] for tool in tools if tool in ASKING_TOOLS), None)


def has_ended(session: Session) -> bool:
    """True only on evidence: an exit, /clear or a dead process."""
    process = session.process
    if process and process.alive:
        return False
    if process and process.alive is False:
        was_at_rest = process.activity is Activity.IDLE
        return not (was_at_rest and _went_on_elsewhere(session, process.activity_at))

    timer = session.timer
    if timer and timer.alive is False:
        lives_on = timer.stopped and _went_on_elsewhere(session, timer.at)
        if not lives_on:
            return True

    if session.exit is None:
        return False
    revived_at = latest(restarted_at(session), session.sent_at)
    return not is_after(revived_at, session.exit.at)


def _went_on_elsewhere(session: Session, at_rest_since: float) -> bool:
    """A process that was at rest before the latest request did not send it, so another one has the session."""
    return is_after(session.sent_at, at_rest_since + _ROUNDING_SECONDS)


def restarted_at(session: Session) -> float | None:
    """When a client last took the session up: a resume, or the start of its process."""
    if session.process:
        return latest(session.resumed_at, session.process.started_at)
    return session.resumed_at


def is_headless(session: Session) -> bool:
    """Either source can show a person: the process as soon as they resume, the transcript if they type under an SDK."""
    sources = [source for source in (session.process, session.location) if source]
    if sources:
        return all(source.headless for source in sources)
    return session.timer is not None and session.timer.headless


def has_transcript(session: Session) -> bool:
    return session.request is not None or session.sent_at is not None


def flight_ends_at(session: Session, ttl_seconds: float) -> float | None:
    """Until when a request counts as in flight; None if none is unanswered."""
    # A prompt hook also fires for text that is only queued, so it counts only when there is nothing better.
    sent_at = session.sent_at if has_transcript(session) else _hook_saw_prompt_at(session)
    if not sent_at:
        return None
    is_answered = session.request is not None and session.request.answered_at >= sent_at
    if is_answered or has_ended(session):
        return None

    given_up_at = sent_at + ttl_seconds
    if session.stopped_at and session.stopped_at >= sent_at:
        return min(session.stopped_at + FLUSH_SECONDS, given_up_at)
    if session.process and session.process.activity is Activity.IDLE:
        return min(sent_at + FLUSH_SECONDS, given_up_at)
    return given_up_at


def is_said_to_be_busy(session: Session) -> bool:
    return _registrys_word(session) is Activity.WORKING


def is_at_work(session: Session) -> bool:
    """Whether more of a turn is about to be written.

    The registry alone is not enough: it says busy just before the prompt is in the transcript.
    """
    may_be_busy = _registrys_word(session) in (Activity.WORKING, Activity.UNKNOWN)
    return may_be_busy and (is_mid_turn(session) or _is_in_mid_reply(session))


def _is_in_mid_reply(session: Session) -> bool:
    """A reply comes as several lines, and its tools are in the last. Until then it looks like the end of a turn."""
    request = session.request
    if request is None or not is_after(request.answered_at, _rested_at(session)):
        return False
    if session.process and is_said_to_be_busy(session):
        busy_since = session.process.activity_at
        return is_after(request.answered_at, busy_since)  # an earlier reply is of the turn before
    return not request.ends_turn


def _registrys_word(session: Session) -> Activity:
    process = session.process
    return process.activity if process and process.alive is not False else Activity.UNKNOWN


def is_mid_turn(session: Session) -> bool:
    """Whether a turn is under way, by the transcript alone.

    The registry also says busy for a finished turn with agents in the background.
    """
    request = session.request
    rested_at = _rested_at(session)
    if request is None or is_after(session.sent_at, request.answered_at):
        return is_after(session.sent_at, rested_at)
    return bool(request.tools) and is_after(request.answered_at, rested_at)


def is_compacting(session: Session) -> bool:
    """Busy again after a finished turn, with nothing in the transcript to show for it."""
    process = session.process
    if process is None or process.activity is not Activity.WORKING:
        return False
    if session.timer and session.timer.background_agents:
        return False  # they are what keeps it busy
    has_finished = is_after(session.finished_at, session.sent_at)
    return has_finished and is_after(process.activity_at, session.finished_at)


def agents_gone_at(session: Session) -> float | None:
    """When a turn finished and left no sub-agent running; None if the hook has not said so."""
    timer = session.timer
    if timer is None or not timer.stopped or timer.background_agents != 0:
        return None
    was_cut_short = is_after(timer.at, session.finished_at)
    return None if was_cut_short else timer.at


def turn_finished_at(session: Session) -> float | None:
    """When the latest turn ended by itself; None if it is still running, failed or was interrupted."""
    request = session.request
    if request is None:
        return None if session.sent_at else session.finished_at
    if request.tools or is_after(session.sent_at, request.answered_at):
        return None
    # Whole seconds: claude-cache-countdown's hooks write no finer time.
    hook_saw_it_finish = not is_after(math.floor(request.answered_at), session.finished_at)
    return request.answered_at if request.ends_turn or hook_saw_it_finish else None


def _rested_at(session: Session) -> float | None:
    """When it was last known to have no turn under way."""
    return latest(session.stopped_at, session.resumed_at)


def _hook_saw_prompt_at(session: Session) -> float | None:
    timer = session.timer
    return timer.at if timer and timer.stopped is False else None
