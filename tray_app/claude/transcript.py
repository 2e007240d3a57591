"""Turns one conversation's records into events: the only transcript parser, for the clock and the audit alike."""

import re
from datetime import UTC, datetime

from msgspec import Struct

from tray_app.claude.records import Message, Record, Usage, text_of
from tray_app.claude.turn_origin import opener
from tray_app.core import events as e
from tray_app.core.models import effort_keeps_cache, is_claude, model_in_text
from tray_app.core.ttl import FIVE_MINUTES, ONE_HOUR, TTLS

CLOCK_SKEW_SECONDS = 2  # a record dated further ahead than this comes from a wrong clock
_FINAL_STOPS = ("end_turn", "stop_sequence", "max_tokens", "refusal")
_RECAP_DELAY_SECONDS = 180  # the client waits this long after a turn, or longer if the terminal has the focus
_REMEMBERED_REQUESTS = 32  # another reply can come between a reply's lines


def is_recent_client(version: str | None) -> bool:
    """From 2.1.100 on, the system prompt is shared between sessions and MCP tools load late."""
    return not version or [int(number) for number in re.findall(r"\d+", version)] >= [2, 1, 100]


def is_headless(entrypoint: str | None) -> bool:
    """`-p` and the SDKs. The desktop app and IDEs have entry points of their own."""
    return entrypoint is not None and entrypoint.startswith("sdk")


def seconds(stamp: datetime) -> float:
    """A time with no zone is UTC."""
    return (stamp if stamp.tzinfo else stamp.replace(tzinfo=UTC)).timestamp()


class _Reply(Struct, array_like=True, gc=False):
    """What a request's earlier lines said."""

    started_at: float
    origin: e.Origin
    send_recorded: bool
    tools: tuple[str, ...] = ()
    miss_reason: str | None = None


class Conversation(Struct, gc=False):
    """The parser's state between records. It is a Struct so that the audit can store it and go on later."""

    prefixes: tuple[str, ...] = ()
    events: list[e.Event] = []
    # A time past `latest_allowed` comes from a wrong clock, and `written_at` stands in for it.
    latest_allowed: float = 7e9
    written_at: float = 0
    saw_future: bool = False
    latest_at: float = 0
    # Whether the last reply's start was on record, and the TTL last on record.
    start_known: bool = False
    ttl_seconds: int | None = None
    version: str | None = None
    _model: str | None = None
    _requested: str | None = None
    _located: bool = False
    _entrypoint: str | None = None
    _asked_at: float = 0
    _sent_at: float = 0
    _replied_at: float = 0
    _attempt: tuple[str | None, float] = (None, 0)
    _replies: dict[str, _Reply] = {}
    _open_tools: int = 0
    _origin: e.Origin = e.Origin.PERSON
    _saw_opening: bool = False
    _command: str = ""
    _command_at: float = 0
    _has_goal: bool = False

    def take_events(self) -> list[e.Event]:
        events, self.events = self.events, []
        if self._sent_at:  # only the latest says anything
            events.append(e.Sent(self._sent_at))
            self._sent_at = 0
        return events

    def read(self, record: Record) -> None:
        kind, stamp = record.type, record.timestamp
        if stamp is None:
            return self._untimed(record)
        at = seconds(stamp)
        if at > self.latest_allowed:
            at, self.saw_future = max(self.written_at, self.latest_at + 0.001), True
        if at > self.latest_at:
            self.latest_at = at
        if kind == "assistant":
            if record.message:
                self._assistant(record, record.message, at)
        elif kind == "user":
            self._user(record, at)
        elif kind == "system":
            self._system(record, at)
        elif kind == "api-request":
            self._attempt = record.id, at
            if not (record.querySource or "").startswith("agent"):
                self._sent_at = max(self._sent_at, at)
        elif hook := record.attachment or record.data:
            if hook.hookName == "SessionStart:resume":
                self.events.append(e.Doubted(at, e.Reason.RESUMED))
            elif hook.type == "goal_status":
                self._has_goal = True
        if record.cwd and (not self._located or record.entrypoint != self._entrypoint):
            self._located, self._entrypoint = True, record.entrypoint
            self.events.append(e.Located(record.cwd, is_headless(record.entrypoint)))
        return None

    def _untimed(self, record: Record) -> None:
        if record.type == "cost-state":
            self.events.append(e.Exited(self.latest_at))
        elif record.type == "user":
            self._user(record, 0)
        elif title := record.customTitle or record.agentName or record.aiTitle:
            self.events.append(e.Titled(title, by_person=record.type != "ai-title"))

    def _assistant(self, record: Record, message: Message, at: float) -> None:
        usage = message.usage
        if message.model == "<synthetic>":
            filler = text_of(record) == "No response requested."
            self.events.append(e.Doubted(at, e.Reason.RESUMED) if filler else e.Stopped(at))
            return
        if usage is None:
            return
        key = record.requestId or message.id or str(at)
        reply = self._replies.get(key)
        if reply is None:
            is_attempt = record.requestRef is not None and record.requestRef == self._attempt[0]
            started_at = self._attempt[1] if is_attempt else self._asked_at
            # A tool's result can come between a reply's lines, so it does not show where the reply begins.
            self.start_known = is_attempt or (started_at > 0 and (self._saw_opening or bool(self._replies)))
            if self._command:  # it gave no output, because it was a prompt
                self._open(started_at, e.Origin.PERSON, "")
            if len(self._replies) >= _REMEMBERED_REQUESTS:
                self._replies = dict([self._replies.popitem()])
            reply = self._replies[key] = _Reply(started_at if 0 < started_at < at else at, self._origin, is_attempt)
            if message.model != self._model and not is_claude(message.model):
                self.ttl_seconds = None
            self._asked_at = self._open_tools = 0
            self._model, self.version = message.model, record.version
        elif at < self._asked_at < at + 1:
            at = self._asked_at  # dated just before a result that it follows, it would look unanswered
        if type(content := message.content) is list:
            for block in content:
                if block.type == "tool_use":
                    reply.tools += (block.name or "",)
                    self._open_tools += 1
        if message.diagnostics and message.diagnostics.cache_miss_reason:
            reply.miss_reason = message.diagnostics.cache_miss_reason.type

        # What the server granted comes first. A pure read records no TTL and leaves it as it was.
        fresh, read = usage.input_tokens or 0, usage.cache_read_input_tokens or 0
        split, write = usage.cache_creation, usage.cache_creation_input_tokens or 0
        write_1h = (split and split.ephemeral_1h_input_tokens) or 0
        if split and split.ephemeral_5m_input_tokens:
            self.ttl_seconds = FIVE_MINUTES
        elif write_1h:
            self.ttl_seconds = ONE_HOUR
        elif requested := record.promptCacheRequested:
            # The client asks the same of any model, and only Claude's report writes.
            if write or (requested != self._requested and is_claude(message.model)):
                self.ttl_seconds = TTLS.get(requested)
            write_1h = write if self.ttl_seconds == ONE_HOUR else 0
        self._requested = record.promptCacheRequested
        self._replied_at = at
        self.events.append(
            e.Request(
                key,
                reply.started_at,
                at,
                message.model,
                self.ttl_seconds,
                (usage.iterations and _last_context(usage)) or fresh + read + write,
                read,
                write,
                write_1h,
                fresh,
                usage.output_tokens or 0,
                usage.speed == "fast",
                usage.inference_geo == "us",
                reply.tools,
                message.stop_reason in _FINAL_STOPS,
                reply.origin,
                reply.miss_reason,
                reply.send_recorded,
            )
        )

    def _user(self, record: Record, at: float) -> None:
        self._asked_at = max(self._asked_at, at)
        if record.version != self.version and self.version and record.version:
            self.version = record.version
            self.events.append(e.Doubted(at, e.Reason.RESUMED))
        content = record.message and record.message.content
        if isinstance(content, list) and (results := sum(block.type == "tool_result" for block in content)):
            self._open_tools -= results
            if self._open_tools <= 0:  # the last tool to finish sets off the next request
                self._sent_at = max(self._sent_at, at)
            return
        text = text_of(record)
        if record.isCompactSummary:
            self.events.append(e.Compacted(at))
        elif text.startswith("[Request interrupted"):
            self.events.append(e.Stopped(at))
        elif text.startswith(("<command-name>", "<local-command-", "<bash-")):
            self._local_command(text, at)
        elif opened := opener(record, text, self.prefixes, self._has_goal):
            self._open(at, *opened)

    def _open(self, at: float, origin: e.Origin, sender: str) -> None:
        self._origin, self._command, self._saw_opening = origin, "", True
        self.events.append(e.Opened(at, origin, sender))

    def _system(self, record: Record, at: float) -> None:
        match record.subtype:
            case "turn_duration" | "stop_hook_summary":
                self.events.append(e.Stopped(at, finished=True))
            case "api_error":
                self.events.append(e.Stopped(at))
            case "informational" if record.preventContinuation:  # a hook has stopped the prompt
                self.events.append(e.Stopped(at))
            case "away_summary":
                # The record is dated by the recap's end, and a cache's life runs from a request's start.
                earliest_start = self._replied_at + _RECAP_DELAY_SECONDS
                self.events.append(e.Refreshed(earliest_start if earliest_start <= at else self._replied_at))
            case "compact_boundary" | "microcompact_boundary":
                self.events.append(e.Compacted(at))
            case "local_command":
                self._local_command(text_of(record), at)

    def _local_command(self, text: str, at: float) -> None:
        """A command's name and its output come as two records, and the output says whether it took effect."""
        if text.startswith("<command-name>"):
            self._command = text.removeprefix("<command-name>").partition("<")[0]
            self._command_at = at
            if self._command == "/exit":
                self.events.append(e.Exited(at))
            return
        if not text.startswith("<local-command-stdout>"):
            return
        command, self._command, said = self._command, "", text[:300].lower()
        if command == "/exit":
            self.events.append(e.Exited(at))
        elif any(word in said for word in ("kept ", "cancel", "dismiss", "interrupted", "not found")):
            return
        elif command == "/model":
            model = model_in_text(said) if "set model" in said else None
            self.events.append(e.ModelSwitched(at, model) if model else e.Doubted(at, e.Reason.MODEL_CHANGED))
        elif command == "/recap":
            self.events.append(e.Refreshed(self._command_at))
        elif (
            command == "/login"
            or (command == "/fast" and "off" not in said)
            or (command == "/effort" and not effort_keeps_cache(self._model))
            or (command == "/mcp" and not is_recent_client(self.version))
        ):
            self.events.append(e.Doubted(at, e.Reason.SETTINGS_CHANGED))


def _last_context(usage: Usage) -> int:
    """With several iterations the top-level counts can be their sum, which overstates the conversation."""
    last = next((step for step in reversed(usage.iterations or ()) if step.type in (None, "message")), usage)
    return (last.input_tokens or 0) + (last.cache_read_input_tokens or 0) + (last.cache_creation_input_tokens or 0)
