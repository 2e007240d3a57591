"""Tells what a slash command did to the cache.

The client records a command in two parts: its name as it is typed, and then its output, which shows whether it took
effect. A command with no output was a prompt, such as a skill, and a reply follows it.
"""

from msgspec import Struct

from tray_app.core import events as e
from tray_app.core.client_versions import is_recent_client
from tray_app.core.models import effort_keeps_cache, model_in_text

NAME_TAG = "<command-name>"
OUTPUT_TAG = "<local-command-stdout>"
# The records of all that runs in the client itself, `!` shell commands included
LOCAL_TAGS = (NAME_TAG, "<local-command-", "<bash-")
EXIT = "/exit"

_OUTPUT_CHARACTERS = 300
_NO_EFFECT_WORDS = (
    *("kept ", "cancel", "dismiss", "interrupted"),  # the person backed out
    *("not found", "unavailable", "unknown option"),  # the client refused
    *("effort level:", "current model"),  # it only showed the setting
)


class Command(Struct, array_like=True, gc=False):
    """A slash command that has been typed."""

    name: str
    typed_at: float


def typed_command(text: str, at: float) -> Command | None:
    """The command in a text that starts with `NAME_TAG`."""
    name, _, _ = text.removeprefix(NAME_TAG).partition("<")
    return Command(name, at) if name else None


def effect_of(command: Command, output: str, at: float, *, model: str | None, version: str | None) -> e.Event | None:
    """What the command did, given its output and the session's model and client version."""
    if command.name == EXIT:
        return e.Exited(at)
    said, _, _ = output[:_OUTPUT_CHARACTERS].lower().partition("\n")  # later lines only add advice
    if any(word in said for word in _NO_EFFECT_WORDS):
        return None
    if command.name == "/model":
        return _model_change(said, at, model)
    if command.name == "/fast":
        return _fast_mode_change(said, at)
    if command.name == "/recap":
        return e.Refreshed(command.typed_at)
    if _changes_the_prefix(command.name, model, version):
        return e.Doubted(at, e.Reason.SETTINGS_CHANGED)
    return None


def _model_change(said: str, at: float, last_model: str | None) -> e.Event:
    if "set model" in said and (model := model_in_text(said)):
        return e.ModelSwitched(at, model)
    if last_model and f"`{last_model.lower()}`" in said:  # a gateway's model is printed by its id
        return e.ModelSwitched(at, last_model)
    return e.Doubted(at, e.Reason.MODEL_CHANGED)


def _fast_mode_change(said: str, at: float) -> e.Event | None:
    # From a model that has no fast mode, the client switches to one that has.
    if "model set to" in said and (model := model_in_text(said)):
        return e.ModelSwitched(at, model)
    if "fast mode on" in said:
        return e.FastModeSet(at, on=True)
    if "fast mode off" in said:
        return e.FastModeSet(at, on=False)
    return None


def _changes_the_prefix(name: str, model: str | None, version: str | None) -> bool:
    match name:
        case "/login":
            return True
        case "/effort":
            return not effort_keeps_cache(model)
        case "/mcp":
            return not is_recent_client(version)
    return False
