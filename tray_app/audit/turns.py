"""Reads from a step who opened its turn, and what the session had been waiting for."""

from tray_app.audit.steps import Step
from tray_app.audit.summary import WaitingOn
from tray_app.core.activity import ASKING_TOOLS
from tray_app.core.events import Opened, Origin, Request, Stopped

_AGENT_TOOLS = frozenset({"Agent", "Task", "TaskOutput"})


def opening_of(step: Step) -> Opened | None:
    """What opened the turn that begins with this step. None if the step goes on with a turn.

    Of several openings the last counts, unless the request also carried a person's prompt.
    """
    opening = None
    carries_persons_prompt = False
    for event in step.before:
        if isinstance(event, Stopped):
            carries_persons_prompt = False  # that prompt failed or was interrupted
        elif isinstance(event, Opened) and not carries_persons_prompt:
            opening = event
            carries_persons_prompt = event.origin is Origin.PERSON
    return opening


def waiting_on(previous: Request, step: Step) -> WaitingOn:
    """What the session was waiting for between the two requests."""
    opening = opening_of(step)
    if opening and opening.origin is Origin.CONTINUATION:
        return WaitingOn.LIMIT
    stops = [event for event in step.before if isinstance(event, Stopped)]
    turn_had_finished = not previous.tools or any(stop.finished for stop in stops)
    if turn_had_finished:
        if step.request.origin is Origin.PERSON:
            return WaitingOn.PERSON
        if step.request.origin is Origin.TASK:
            return WaitingOn.TASK
        return WaitingOn.WAKE
    if stops and opening:
        return WaitingOn.PERSON_AFTER_INTERRUPT
    if any(tool in ASKING_TOOLS for tool in previous.tools):
        return WaitingOn.ANSWER
    if _AGENT_TOOLS.intersection(previous.tools):
        return WaitingOn.SUBAGENT
    return WaitingOn.TOOL
