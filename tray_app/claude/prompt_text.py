"""Tells from a prompt's text that no person typed it: one rule, for the transcript parser and the hook alike.

The hook imports this, so it imports nothing.
"""

# How the prompts that the client writes itself begin
TASK_NOTICE = "<task-notification"
CI_EVENT = "<ci-monitor-event"
CHANNEL_MESSAGE = "<channel source="
PEER_MESSAGES = (
    "<cross-session-message",
    "<teammate-message",
    "<agent-message",
    "Another Claude session sent a message",
)
STOP_HOOK_FEEDBACK = "Stop hook feedback"
GOAL_CHECK = "goal check"  # in any case

# "<" covers the tags above, and those that a later client may add.
_DOUBTFUL_STARTS = tuple(start.lower() for start in ("<", *PEER_MESSAGES, STOP_HOOK_FEEDBACK, GOAL_CHECK))


def wake_prefix_of(text: str, wake_prefixes: tuple[str, ...]) -> str | None:
    """The one of the config's `wake_prefixes` that marks this prompt as a script's, if any does."""
    for prefix in wake_prefixes:
        if text.lstrip().startswith(prefix):
            return prefix
    return None


def may_be_from_a_machine(text: str, wake_prefixes: tuple[str, ...]) -> bool:
    """For the hook, which has only the text. It is true of every text that the parser takes for a machine's."""
    looks_like_the_clients = text.lstrip().lower().startswith(_DOUBTFUL_STARTS)
    return looks_like_the_clients or wake_prefix_of(text, wake_prefixes) is not None
