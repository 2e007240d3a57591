"""Works out what a session is doing, which never decides whether its cache is warm."""

from tray_app.core.events import Activity
from tray_app.core.session import Session

# The Stop hook and the registry report the end of a turn up to 0.2 s before its reply is on disk.
FLUSH_SECONDS = 0.5
ASKING_TOOLS = frozenset({"AskUserQuestion", "ExitPlanMode"})


def has_ended(session: Session) -> bool:
    """True only on evidence: an exit, /clear or a dead process."""
    process, timer = session.process, session.timer
    if process and process.alive:
        return False
    # A process that was at rest before the latest request did not send it: the session lives on elsewhere.
    if process and process.alive is False:
        return process.activity is not Activity.IDLE or session.sent_at <= process.activity_at + 1
    if timer and timer.alive is False and (not timer.stopped or session.sent_at <= timer.at + 1):
        return True
    revived_at = max(session.resumed_at, session.sent_at, process.started_at if process else 0)
    return session.exit is not None and session.exit.at >= revived_at


def is_headless(session: Session) -> bool:
    latest = session.process or session.location or session.timer
    return latest is not None and latest.headless


def has_transcript(session: Session) -> bool:
    return bool(session.request or session.sent_at)


def flight_ends_at(session: Session, ttl_seconds: float) -> float:
    """Until when a request counts as in flight; 0 if none is unanswered."""
    timer, process = session.timer, session.process
    sent_at = session.sent_at
    # A prompt hook also fires for text that is only queued, so it counts only when there is nothing better.
    if timer and timer.stopped is False and not has_transcript(session):
        sent_at = timer.at
    if not sent_at or (session.request and session.request.answered_at >= sent_at) or has_ended(session):
        return 0
    if session.stopped_at >= sent_at or (process and process.activity is Activity.IDLE):
        return min(max(session.stopped_at, sent_at) + FLUSH_SECONDS, sent_at + ttl_seconds)
    return sent_at + ttl_seconds


def activity(session: Session, ttl_seconds: float, now: float) -> Activity:
    if has_ended(session):
        return Activity.ENDED
    process, request, timer = session.process, session.request, session.timer
    if process and process.alive is not False and process.activity is not Activity.UNKNOWN:
        return process.activity
    answered_at = request.answered_at if request else 0
    prompted_at = max(session.sent_at, timer.at if timer and timer.stopped is False else 0)
    rested_at = max(session.stopped_at, session.resumed_at)
    if prompted_at > max(rested_at, answered_at):
        return Activity.WORKING if now < prompted_at + ttl_seconds else Activity.UNKNOWN
    if request and request.tools and answered_at > rested_at:
        return Activity.WAITING if ASKING_TOOLS.intersection(request.tools) else Activity.WORKING
    return Activity.IDLE if request or rested_at else Activity.UNKNOWN


def is_mid_turn(session: Session) -> bool:
    """By the transcript alone: the registry also says busy for a finished turn with agents in the background."""
    request = session.request
    if request and request.answered_at >= session.sent_at:
        return bool(request.tools) and request.answered_at > max(session.stopped_at, session.resumed_at)
    return session.sent_at > max(session.stopped_at, session.resumed_at)


def is_compacting(session: Session) -> bool:
    """Busy again after a finished turn, with nothing in the transcript to show for it."""
    process, has_agents = session.process, session.timer and session.timer.background_agents
    if not process or process.activity is not Activity.WORKING or has_agents:
        return False
    return process.activity_at > session.finished_at > session.sent_at


def agents_gone_at(session: Session) -> float:
    """When a turn finished and left no sub-agent running; 0 if the hook has not said so."""
    timer = session.timer
    return (
        timer.at if timer and timer.stopped and timer.background_agents == 0 and session.finished_at >= timer.at else 0
    )


def turn_finished_at(session: Session) -> float:
    """When the latest turn ended by itself; 0 if it is still running, failed or was interrupted."""
    request = session.request
    if not request:
        return 0 if session.sent_at else session.finished_at
    if session.sent_at > request.answered_at or request.tools:
        return 0
    # Whole seconds: claude-cache-countdown's hooks write no finer time.
    return request.answered_at if request.ends_turn or session.finished_at >= int(request.answered_at) else 0
