"""The reasons why a session is not kept warm."""

from enum import StrEnum


class StopReason(StrEnum):
    """Each value finishes the sentence "Not kept warm: ..."."""

    # The cache
    COLD = "the cache is not warm"
    DOUBTFUL = "the next prompt will probably miss the cache anyway"
    CLOCK_SET_BACK = "the clock was set back, so the cache is older than it looks"
    SUMMARY = "Claude Code will summarise the idle session, and nothing here may prevent that"
    USAGE_LIMIT = "requests are refused until the usage limit resets"
    # The limits
    PING_LIMIT = "it reaches the most pings allowed in a row"
    BUDGET = "the day's warming budget does not cover a ping that misses"
    UNPROFITABLE = "more pings would cost more than the rewrite"
    # The last ping. warming.json stores these two by their text, so it must not change.
    MISS = "a ping did not read the cache back"
    ERROR = "a ping failed"
    # Our own files
    LEDGER_UNWRITABLE = "its cost cannot be recorded in warming.json"
    CONFIG = "the config has a mistake in it"
    # The mod
    NO_MOD = "warmtray's mod is not loaded in this session"
    NO_TURN_YET = "a resumed session cannot be pinged before its first reply"
    MOD_FAILED = "the mod cannot run warmtray; see `warmtray doctor`"
    MOD_SILENT = "Claude Code is suspended, or no longer runs the mod"
