"""A session in words. The menu, notifications, table, status line and JSON choose from its card, and word nothing."""

from functools import cached_property

from tray_app.core.cache_status import State
from tray_app.core.events import Activity, Reason, WaitingFor
from tray_app.core.view import Look, Row
from tray_app.present import wording
from tray_app.present.wording import sanitise_line

_REASONS = {
    Reason.EXPIRED: "the cache ran out",
    Reason.COMPACTED: "the conversation was compacted",
    Reason.MODEL_CHANGED: "the model was switched",
    Reason.RESUMED: "a resumed session usually misses",
    Reason.EXITED: "it exited, and a resume usually misses",
    Reason.CLEARED: "it was cleared",
    Reason.SETTINGS_CHANGED: "a setting changed that usually loses the cache",
    Reason.NOT_CACHED: "nothing is cached",
    Reason.CLOCK_SKEW: "its transcript is dated in the future",
    Reason.NO_TTL: "this model records no cache lifetime",
}
_ACTIVITIES = {Activity.WORKING: "working", Activity.ENDED: "closed"}
_NEEDS = {WaitingFor.APPROVAL: "needs approval", WaitingFor.ANSWER: "asked a question"}
_IN_PLACE_OF_A_TIME = {Look.HOT: "HOT", Look.COLD: "COLD", Look.UNTIMED: "?"}
_SYMBOLS = {Look.GREEN: "🟢", Look.AMBER: "🟡", Look.RED: "🔴", Look.HOT: "🔥", Look.COLD: "❄️", Look.UNTIMED: "❓"}
_SECONDS_MATTER_BELOW = 120


class Card:
    """Each piece is worked out when it is asked for, is safe to show as it is, and is None if there is none."""

    def __init__(self, row: Row) -> None:
        self.row = row

    # Which session it is

    @property
    def project(self) -> str:
        return sanitise_line(self.row.project.name, 30)

    @property
    def short_id(self) -> str:
        return sanitise_line(self.row.session_id[:8])

    def title(self, most: int) -> str | None:
        return sanitise_line(self.row.title or self.row.name or "", most) or None

    @property
    def branch(self) -> str | None:
        return sanitise_line(self.row.branch, 24) if self.row.branch else None

    @property
    def heading(self) -> str:
        """Such as "Fix the login (shop)"."""
        own_name = self.title(32) or self.branch
        return f"{own_name} ({self.project})" if own_name else self.project

    @property
    def name(self) -> str:
        """Such as "shop (Fix the login)"."""
        return f"{self.project} ({self.title(30) or self.short_id})"

    # Its time

    @property
    def symbol(self) -> str:
        return _SYMBOLS[self.row.look]

    def time_left(self, now: float, *, by_second: bool = False) -> str:
        """One of "47 min", "4:32", "HOT" or "COLD", with a "?" when the cache is doubtful."""
        row = self.row
        if row.look in _IN_PLACE_OF_A_TIME:
            return _IN_PLACE_OF_A_TIME[row.look]
        minutes, seconds = divmod(row.whole_seconds(now), 60)
        if by_second or row.shows_seconds:
            return f"{minutes}:{seconds:02}{self._doubt}"
        return f"{minutes} min{self._doubt}"

    def short_time(self, now: float) -> str:
        """For the menu, where 4:36 could be taken for a time of day: "4m36", "47m", "working" or an age."""
        row = self.row
        if row.look is Look.HOT:
            return "working"
        if row.look is Look.UNTIMED:
            return "no timer"
        if row.look is Look.COLD:
            return f"expired {wording.age(now - row.cache.expires_at)}" if row.cache.expires_at else "not cached"
        return self._countdown(now) + self._doubt_in_words

    def _countdown(self, now: float) -> str:
        return wording.short_duration(self.row.whole_seconds(now), to_the_second=self.row.shows_seconds)

    def deadline(self, now: float) -> str:
        """The end of its countdown as a time of day, which stays true for as long as it is on the screen."""
        is_near = self.row.seconds_left(now) < _SECONDS_MATTER_BELOW
        return wording.time_of_day(self.row.deadline or now, seconds=is_near)

    @property
    def lifetime(self) -> str | None:
        cache = self.row.cache
        if not cache.ttl_seconds:
            return None
        lifetime = wording.lifetime(cache.ttl_seconds)
        return f"{lifetime} assumed" if cache.ttl_assumed else lifetime

    @property
    def why_not_warm(self) -> str | None:
        return _REASONS[self.row.cache.reason] if self.row.cache.reason else None

    @property
    def _reason(self) -> str:
        return str(self.row.cache.reason).replace("_", " ")

    @property
    def _doubt(self) -> str:
        return "?" if self.row.cache.reason else ""

    @property
    def _doubt_in_words(self) -> str:
        return f" (may be cold: {self._reason})" if self.row.cache.reason else ""

    # What is at stake

    @property
    def size(self) -> str | None:
        tokens = self.row.cache.context_tokens
        return wording.tokens(tokens) if tokens else None

    @property
    def dollars(self) -> str | None:
        """None also where a summary will come first, and spare the money."""
        cost_usd = self.row.cost_at_risk_usd
        return None if cost_usd is None or self.row.summary_at else wording.dollars(cost_usd)

    @property
    def cost(self) -> str | None:
        """The dollars, or why there are none."""
        if self.row.summary_at:
            return "detail at stake"
        if self.dollars is None and self.row.tokens_at_risk and self.row.cache.ttl_seconds:
            return "price unknown"
        return self.dollars

    @property
    def amount(self) -> str | None:
        """What is at stake, in short. A subscriber pays in tokens."""
        if self.row.subscriber and self.size:
            return f"{self.size} ({self.cost})" if self.cost else self.size
        return self.cost

    @property
    def stake(self) -> str | None:
        """Such as "300k tokens ($2.34)"."""
        if not self.size:
            return None
        return f"{self.size} tokens ({self.cost})" if self.cost else f"{self.size} tokens"

    @property
    def consequence(self) -> str:
        """Ends the sentence "Your next prompt ..."."""
        if self.dollars and self.row.subscriber:
            return f"sends {self.size} tokens again ({self.dollars} at list prices)"
        if self.dollars:
            return f"costs {self.dollars} more ({self.size} tokens)"
        return f"sends {self.size} tokens again" if self.size else "sends the whole conversation again"

    @property
    def after_the_deadline(self) -> str:
        """Ends the sentence "After that ..."."""
        if self.row.summary_at:
            return f"Claude Code summarises its {self.size} tokens, which loses detail but not money"
        return f"your next prompt {self.consequence}"

    @property
    def ways_back(self) -> str | None:
        """For a session that has expired: what resuming costs, beside a fresh start."""
        row = self.row
        if row.look is not Look.COLD or self.dollars is None or row.fresh_start_usd is None or row.limit_wait:
            return None
        if row.subscriber:
            return f"resume {self.size}, fresh start {wording.tokens(row.fresh_start_tokens)}"
        return f"resume {self.dollars}, fresh start {wording.dollars(row.fresh_start_usd)}"

    # What is going on

    @property
    def need(self) -> str | None:
        return _NEEDS[self.row.need.waiting_for] if self.row.need else None

    @property
    def activity(self) -> str | None:
        """None where it is idle, or where HOT says it already."""
        if self.row.look is Look.HOT and self.row.activity is Activity.WORKING:
            return None
        return self.need or _ACTIVITIES.get(self.row.activity)

    def at_limit(self, now: float) -> str | None:
        wait = self.row.limit_wait
        if wait is None:
            return None
        when = wording.time_and_day(wait.resets_at, now)
        text = f"at its limit, goes on at {when}" if wait.continues else f"at its limit until {when}"
        return f"{text}, sending {self.size} tokens again" if self.row.rewrites_after_limit else text

    @property
    def kept_warm(self) -> str | None:
        if not self.row.held:
            return None
        if self.row.held_until is None:
            return "kept warm for its sub-agents"
        return f"kept warm until {wording.time_of_day(self.row.held_until)}"

    def notes(self, now: float) -> list[str]:
        """All that is unusual about it, in a word or two each."""
        row = self.row
        notes = []
        if row.cache.reason not in (None, Reason.EXPIRED, Reason.EXITED):  # its time and activity say these
            notes.append(self._reason)
        if self.activity:
            notes.append(self.activity)
        if row.summary_at:
            notes.append("until its summary")
        if at_limit := self.at_limit(now):
            notes.append(at_limit)
        if row.headless:
            notes.append("scripted")
        if row.dismissed:
            notes.append("done")
        if row.muted:
            notes.append("muted")
        if self.kept_warm:
            notes.append(self.kept_warm)
        return notes

    # Whole lines

    def line(self, now: float) -> str:
        """For `watch` and `check`, such as "🟢 4:32 $1.15 myapp"."""
        return f"{self.symbol} {self.time_left(now, by_second=True)} {self._end_of_line}"

    @cached_property
    def _end_of_line(self) -> str:
        text = sanitise_line(self.row.project.name)
        if self.row.counting and self.dollars:
            text = f"{self.dollars} {text}"
        note = "ended" if self.row.activity is Activity.ENDED else self.kept_warm
        if self.row.summary_at:
            note = "until its summary"
        elif self.row.limit_wait:
            note = "at its limit"
        return f"{text} ({note})" if note else text

    def status_line(self, now: float) -> str:
        """For the session's own status line, which need not name it."""
        if note := self.kept_warm or self.at_limit(now):
            return f"{self.symbol} {note}"
        text = f"{self.symbol} {self.time_left(now)}"
        if self.row.summary_at:
            return f"{text} until its summary"
        if self.row.look is Look.COLD:
            return f"{text}: the next prompt sends {self.stake} again" if self.stake else text
        return f"{text} {self.amount}" if self.amount else text

    def tooltip(self, now: float) -> str:
        """By the minute until the last, because a panel fetches the whole icon again whenever its tooltip changes."""
        left = self.time_left(now)
        if self.row.counting:
            left = f"{wording.duration(self.row.whole_seconds(now))} left{self._doubt}"
        text = f"{self.heading}: {left}"
        if note := self.kept_warm or self.at_limit(now):
            return f"{text}, {note}"
        if self.row.summary_at:
            return f"{text} until its summary"
        return f"{text}\n{self.stake} at risk" if self.stake and self.row.cache.state is not State.COLD else text

    def plea(self, now: float) -> str:
        """Why it needs the person, and how soon."""
        row = self.row
        if row.need is None:
            return self.reply_by(now)
        if row.counting and not row.held:
            return f"{self.need}, {self._countdown(now)} left{self._doubt_in_words}"
        return f"{self.need} since {wording.time_and_day(row.need.since, now)}"

    def reply_by(self, now: float) -> str:
        if self.row.activity is Activity.WORKING:  # a reply would only be queued
            return f"cache expires at {self.deadline(now)}"
        return f"reply by {self.deadline(now)}"

    def summary(self, now: float) -> list[str]:
        """The pieces of its row in the menu."""
        title = self.title(36) or self.short_id
        at_stake = self.at_limit(now) or self.ways_back or self.amount
        pieces = (self.short_time(now), title, self.branch, self.activity, at_stake, self.kept_warm)
        return [piece for piece in pieces if piece]
