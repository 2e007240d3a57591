"""Works out from the settings files what an open session's client will do unasked."""

import os

from tray_app.claude.layout import settings_path
from tray_app.claude.settings import Json, idle_compaction_tokens, managed_settings, merged
from tray_app.core.client_versions import compacts_when_idle
from tray_app.core.events import ClientSettings
from tray_app.core.session import Session
from tray_app.core.ttl import is_long
from tray_app.files.lenient_json import load_object
from tray_app.host.mac_app import needs_consent

_LEAST_COMPACTED_TOKENS = 100_000

Place = tuple[str, str | None]  # a Claude folder, and the folder that a session runs in


class SettingsReader:
    """Reads the settings of only those sessions for which they matter, and remembers them for `has_changed`."""

    def __init__(self) -> None:
        self._settings: dict[Place, Json] = {}

    def settings_of(self, session: Session) -> ClientSettings | None:
        """None unless a client is known to have the session open, since only that would act."""
        process = session.process
        if process is None or process.alive is False or process.claude_dir is None or not _may_matter(session):
            return None
        place = (process.claude_dir, process.cwd)
        if place not in self._settings:
            self._settings[place] = _read(place)
        settings = self._settings[place]
        inherited = session.timer.compaction_variables if session.timer else {}
        compacts_from_tokens = idle_compaction_tokens(settings, inherited | settings["env"])
        return ClientSettings(
            compacts_from_tokens=compacts_from_tokens if _compacts(session) else None,
            continues_after_limit=settings.get("autoContinueAtUsageLimit") is not False,
        )

    def has_changed(self) -> bool:
        """Reads them again. If any differ, all are forgotten."""
        if all(_read(place) == settings for place, settings in self._settings.items()):
            return False
        self._settings.clear()
        return True


def _may_matter(session: Session) -> bool:
    request = session.request
    is_large = (
        request is not None and request.context_tokens >= _LEAST_COMPACTED_TOKENS and is_long(request.ttl_seconds)
    )
    return is_large or session.limit is not None


def _compacts(session: Session) -> bool:
    version = session.process.version if session.process else None
    if version is None and session.location:
        version = session.location.version
    return compacts_when_idle(version)


def _read(place: Place) -> Json:
    claude_dir, cwd = place
    files = [settings_path(claude_dir)]
    if cwd and not needs_consent(cwd):
        files += [os.path.join(cwd, ".claude", name) for name in ("settings.json", "settings.local.json")]
    return merged([*map(load_object, files), *managed_settings(claude_dir)])
