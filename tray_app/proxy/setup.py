"""What `warmtray run` hands to the proxy's process."""

from msgspec import Struct

from tray_app.core.events import Proxy


class Schedule(Struct, frozen=True):
    """The pace and the limits that the flags set."""

    idle_seconds: float | None  # None: by the TTL
    interval_seconds: float | None
    max_cycles: int | None  # None: as many as pay
    subagent_window_seconds: float


class Setup(Struct, frozen=True):
    """All that the proxy is told when it starts."""

    claude_dir: str
    schedule: Schedule
    upstream_url: str
    settings_environment: dict[str, str]
    compacts_from_tokens: int | None  # the client's idle compaction

    @property
    def announcement(self) -> Proxy:
        """What the proxy says of itself in a session's timer file."""
        return Proxy(
            idle_seconds=self.schedule.idle_seconds,
            interval_seconds=self.schedule.interval_seconds,
            compacts_from_tokens=self.compacts_from_tokens,
        )
