"""Finds out what the user has set up already, so that the advice does not repeat it."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct

from tray_app.claude.layout import mod_folder, settings_path
from tray_app.claude.settings import Json, is_switched_on, managed_settings, merged
from tray_app.core.settings import Settings
from tray_app.files.lenient_json import load_object
from tray_app.storage.config import Config


class SetUp(Struct, frozen=True):
    """The config, and how Claude Code is set up in the folders that a report covers."""

    settings: Settings
    config_file: str
    can_hold: bool
    # The settings files that do not ask for a 1 h cache yet.
    lacking_main_1h: list[str]
    lacking_subagent_1h: list[str]


def read_set_up(claude_dirs: Sequence[str], config: Config) -> SetUp:
    folders = [folder for folder in claude_dirs if os.path.isdir(folder)]
    by_file = {settings_path(folder): _client_settings(folder) for folder in folders}
    return SetUp(
        settings=config.settings,
        config_file=config.path,
        can_hold=all(os.path.isdir(mod_folder(folder)) for folder in folders),
        lacking_main_1h=_lacking_1h(by_file, "promptCacheTtl", "CLAUDE_CODE_PROMPT_CACHE_TTL"),
        lacking_subagent_1h=_lacking_1h(by_file, "subagentPromptCacheTtl", "CLAUDE_CODE_SUBAGENT_PROMPT_CACHE_TTL"),
    )


def _client_settings(claude_dir: str) -> Json:
    return merged([load_object(settings_path(claude_dir)), *managed_settings(claude_dir)])


def _lacking_1h(settings_by_file: Mapping[str, Json], key: str, variable: str) -> list[str]:
    def asks_for_1h(settings: Json) -> bool:
        environment = os.environ | settings["env"]
        if ttl := environment.get(variable) or settings.get(key):
            return bool(ttl == "1h")
        return is_switched_on(environment.get("ENABLE_PROMPT_CACHING_1H"))

    return [file for file, settings in settings_by_file.items() if not asks_for_1h(settings)]
