"""Turns one conversation's records into events: the only transcript parser, for the clock and the audit alike.

To read a new kind of record, add the fields that it needs to `Record` in records.py, and a case to `Conversation.read`
(for a new `type`) or to `_read_system` (for a new `subtype`). A record with no timestamp goes to `_read_undated`.
The case appends an event from core/events.py.
"""

from msgspec import Struct, field

from tray_app.claude import slash_commands
from tray_app.claude.clients import is_headless
from tray_app.claude.dating import UNDATED, Dating
from tray_app.claude.records import Record, text_of, tool_results_in
from tray_app.claude.requests import Requests
from tray_app.claude.turn_origin import is_marked_as_typed, turn_opened_by
from tray_app.claude.usage import was_compacted
from tray_app.core import events as e

_CLIENTS_OWN_MODEL = "<synthetic>"  # the model of a reply that the client wrote itself
_RESUME_FILLER = "No response requested."
_NO_BRANCH = ("", "HEAD")  # outside a repository, or with a detached head
_CONTINUATION_CANCELLED = "Automatic continue cancelled"
_INTERRUPTED = "[Request interrupted"
_RECAP_DELAY_SECONDS = 180  # the client waits this long after a turn, or longer if the terminal has the focus


class Conversation(Struct, gc=False):
    """Reads records in order, and collects their events. It is a Struct so that the audit can store it and go on."""

    wake_prefixes: tuple[str, ...] = ()
    events: list[e.Event] = []
    dating: Dating = field(default_factory=Dating)
    requests: Requests = field(default_factory=Requests)
    version: str | None = None  # of the client that got the latest reply
    typed_by_person: bool | None = None  # whether the latest prompt says so; None until one has been read
    _command: slash_commands.Command | None = None  # typed, and with no output yet
    _has_goal: bool = False
    _whereabouts: tuple[str | None, str | None, str | None] | None = None  # the last branch, entry point and version

    def take_events(self) -> list[e.Event]:
        """The events since the last call."""
        events = self.events
        self.events = []
        self.dating.forget_old_dates()
        if sent_at := self.requests.take_sent_at():
            events.append(e.Sent(sent_at))
        return events

    def read(self, record: Record) -> None:
        if record.timestamp is None:
            self._read_undated(record)
            return
        at = self.dating.date(record.timestamp)
        if at < self.dating.latest_at and self._is_written_again(at):
            return
        match record.type:
            case "assistant":
                self._read_assistant(record, at)
            case "user":
                self.requests.asked(at)
                self._read_user(record, at)
            case "system":
                self._read_system(record, at)
            case "api-request":
                self.requests.attempted(record, at)
            case "continued-in" | "relocated":
                self._read_move(record, at)
            case _:
                self._read_attachment(record, at)
        # A session can change branch. One that is resumed can have a newer client, or go from headless to attended.
        has_moved = (record.gitBranch, record.entrypoint, record.version) != self._whereabouts
        if record.cwd and has_moved:
            self._locate(record, record.cwd)

    def _is_written_again(self, at: float) -> bool:
        """The client can append old records once more, with their old dates.

        Records of one moment often share a date, so only one from before the latest reply is taken for a repeat.
        """
        answered_at = self.requests.answered_at
        return self.dating.has_come_before(at) and answered_at is not None and at < answered_at

    def _read_move(self, record: Record, at: float) -> None:
        if record.continuedInSessionId:
            self.events.append(e.Continued(at, record.continuedInSessionId))
        elif record.relocatedCwd:
            self.events.append(e.Relocated(record.relocatedCwd, at))

    def _read_undated(self, record: Record) -> None:
        if record.type == "cost-state":  # written as the client exits
            self.events.append(e.Exited(self.dating.latest_at))
        elif record.type == "user":
            self._read_user(record, UNDATED)
        elif record.type in ("continued-in", "relocated"):
            self._read_move(record, self.dating.latest_at)
        elif record.type == "api-request-route" and record.credential:
            self.events.append(e.Billed(by_subscription=record.credential == "login"))
        elif title := record.customTitle or record.agentName or record.aiTitle:
            self.events.append(e.Titled(title, by_person=record.type != "ai-title"))

    def _read_assistant(self, record: Record, at: float) -> None:
        message = record.message
        if message is None:
            return
        if message.model == _CLIENTS_OWN_MODEL:
            self._read_clients_own_reply(record, at)
        elif (usage := message.usage) is not None:
            if self._command and not self.requests.has_begun(record, message, usage):
                # A slash command that the model has answered counts as a typed prompt.
                self._open_turn(e.Opened(self.requests.start_of(record) or UNDATED, e.Origin.PERSON))
            request = self.requests.answered(record, message, usage, at)
            if request.passes and was_compacted(usage):
                self.events.append(e.Compacted(request.started_at))
            self.events.append(request)
            self.version = record.version

    def _read_clients_own_reply(self, record: Record, at: float) -> None:
        """No request lies behind it: it fills a gap as a session is resumed, or reports an error."""
        if text_of(record) == _RESUME_FILLER:
            self.events.append(e.Doubted(at, e.Reason.RESUMED))
        else:
            self.events.append(e.Stopped(at))
        if record.apiError == "usage_limit_reached":
            self.events.append(e.LimitReached(at, record.quotaLimits.resetsAt if record.quotaLimits else None))

    def _read_user(self, record: Record, at: float) -> None:
        if self.version and record.version and record.version != self.version:  # so the client has been restarted
            self.version = record.version
            self.events.append(e.Doubted(at, e.Reason.RESUMED))
        if results := tool_results_in(record):
            self.requests.tools_finished(results, at)
            return
        text = text_of(record)
        if record.isCompactSummary:
            self.events.append(e.Compacted(at))
        elif text.startswith(_INTERRUPTED):
            self.events.append(e.Stopped(at))
        elif text.startswith(slash_commands.LOCAL_TAGS):
            self._read_command(text, at)
        elif opened := turn_opened_by(record, text, at, wake_prefixes=self.wake_prefixes, has_goal=self._has_goal):
            self._open_turn(opened)
            if opened.origin is e.Origin.PERSON and is_marked_as_typed(record) != self.typed_by_person:
                self.typed_by_person = is_marked_as_typed(record)
                self._whereabouts = None  # so that it is reported again

    def _read_system(self, record: Record, at: float) -> None:
        match record.subtype:
            case "turn_duration" | "stop_hook_summary":
                self.events.append(e.Stopped(at, finished=True))
            case "api_error":
                self.events.append(e.Stopped(at))
            case "informational" if record.preventContinuation:  # a hook has stopped the prompt
                self.events.append(e.Stopped(at))
            case "informational" if text_of(record).startswith(_CONTINUATION_CANCELLED):
                self.events.append(e.ContinuationCancelled(at))
            case "away_summary":
                self._read_recap(at)
            case "compact_boundary" | "microcompact_boundary":
                self.events.append(e.Compacted(at))
            case "local_command":
                self._read_command(text_of(record), at)

    def _read_attachment(self, record: Record, at: float) -> None:
        attachment = record.attachment or record.data
        if attachment is None:
            return
        if attachment.hookName == "SessionStart:resume":
            self.events.append(e.Doubted(at, e.Reason.RESUMED))
        elif attachment.type == "goal_status":
            self._has_goal = True

    def _read_recap(self, ended_at: float) -> None:
        """A recap's record is dated by its end, but a cache's life runs from a request's start."""
        answered_at = self.requests.answered_at
        if answered_at is None:
            return
        usual_start = answered_at + _RECAP_DELAY_SECONDS
        earliest_start = usual_start if usual_start <= ended_at else answered_at
        self.events.append(e.Refreshed(earliest_start))

    def _read_command(self, text: str, at: float) -> None:
        if text.startswith(slash_commands.NAME_TAG):
            self._command = slash_commands.typed_command(text, at)
            if self._command and self._command.name == slash_commands.EXIT:  # its output may never be written
                self.events.append(e.Exited(at))
        elif text.startswith(slash_commands.OUTPUT_TAG) and self._command:
            effect = slash_commands.effect_of(self._command, text, at, model=self.requests.model, version=self.version)
            self._command = None
            if effect:
                self.events.append(effect)

    def _open_turn(self, opened: e.Opened) -> None:
        self._command = None
        self.requests.turn_opened(opened.origin, opened.at)
        self.events.append(opened)

    def _locate(self, record: Record, cwd: str) -> None:
        self._whereabouts = (record.gitBranch, record.entrypoint, record.version)
        branch = None if record.gitBranch in _NO_BRANCH else record.gitBranch
        headless = is_headless(record.entrypoint) and not self.typed_by_person
        self.events.append(e.Located(cwd, headless, branch, record.version))
