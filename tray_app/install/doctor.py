"""The checks behind `warmtray doctor`."""

import os
import sys
import time
from collections.abc import Iterator
from datetime import date
from shlex import quote

from msgspec.structs import replace

from tray_app.claude.layout import mod_folder, state_folder, transcripts
from tray_app.core.holding import loaded_mod
from tray_app.files.atomic import SCRATCH_PREFIX, write_atomic
from tray_app.files.jsonfile import FileProblem
from tray_app.host import wsl
from tray_app.install import autostart, entries, login_macos, mod, wsl_route
from tray_app.install.hook_conflicts import conflicts, folders_in_use
from tray_app.install.mac_doctor import diagnose_app
from tray_app.install.original import old_backup_path
from tray_app.install.our_commands import HOOK, WAITER, is_gone
from tray_app.install.programs import Version, client_version
from tray_app.install.python_kind import diagnose_python, diagnose_system
from tray_app.install.settings_file import SettingsFile
from tray_app.notify.choose import system_notifier
from tray_app.notify.diagnosis import diagnose_notifications
from tray_app.notify.push import diagnose_push
from tray_app.notify.sound import diagnose_sound
from tray_app.present.findings import Finding
from tray_app.present.wording import plural
from tray_app.runtime.engine import Engine
from tray_app.storage.config import Config
from tray_app.storage.config_location import config_path
from tray_app.storage.names import LOG
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import running_tray_pid
from tray_app.storage.user_state import UserState
from tray_app.tray.diagnosis import diagnose_icon, diagnose_tray
from tray_app.tray.icon_report import read_icon_report

_OLD_PRICES_DAYS = 120


def findings(engine: Engine) -> Iterator[Finding]:
    """Name a session by its id, never by its title. `private_names` takes care of paths."""
    paths = engine.paths
    installed_dirs = paths.with_installed().present_dirs()
    yield diagnose_system()
    yield diagnose_python()
    yield from _folders(engine)
    yield from wsl_route.diagnose_from_windows(engine.config.settings.claude_dirs)
    yield from _disks([state_folder(paths.claude_dirs[0]), paths.state()])
    yield from _set_up(paths, installed_dirs, folders_in_use(engine))
    if any(os.path.exists(mod_folder(folder)) for folder in installed_dirs):
        yield from _mod_in_sessions(engine)
    yield from _configs(engine.config, installed_dirs)
    yield from [wsl_route.diagnose_inside_wsl()] if wsl.own_distribution() else _desktop(paths)
    if engine.config.settings.push:
        yield diagnose_push(engine.config.settings.push)
    yield _prices(engine.config)
    yield Finding("Log", paths.log(LOG))


def _desktop(paths: Paths) -> Iterator[Finding]:
    yield from diagnose_tray()
    yield from _tray_process(paths)
    yield from _notifications(paths)
    yield _login()
    yield diagnose_sound()


def _set_up(paths: Paths, claude_dirs: list[str], in_use: list[str]) -> Iterator[Finding]:
    client = client_version()
    for folder in claude_dirs:
        for finding in (*_hooks(folder, client, in_use), *_old_backup(folder), _mod(paths, folder, client)):
            yield finding if len(claude_dirs) == 1 else _naming_its_folder(finding, folder)


def _naming_its_folder(finding: Finding, claude_dir: str) -> Finding:
    command = f"warmtray install --claude-dir {quote(claude_dir)}"
    fix = finding.fix.replace("warmtray install", command) if finding.fix else None
    return replace(finding, text=f"{claude_dir}: {finding.text}", fix=fix)


def _configs(config: Config, claude_dirs: list[str]) -> Iterator[Finding]:
    for problem in config.problems:
        yield Finding("Config", problem.removeprefix("Config: "), f"Correct {config.path}.")
    if not config.problems:
        yield Finding("Config", config.path if os.path.exists(config.path) else "none; the defaults apply")
    for path in map(config_path, claude_dirs):
        if os.path.exists(path) and os.path.realpath(path) != os.path.realpath(config.path):
            text = f"{path} applies to its folder's hooks and pings, and not to the tray"
            yield Finding("Config", text, f"Move its settings into {config.path}, and delete it.", optional=True)


def _tray_process(paths: Paths) -> list[Finding]:
    pid = running_tray_pid(paths)
    if pid is None:
        return [Finding("Tray", "not running", "Run `warmtray`.", optional=True)]
    return [Finding("Tray", f"running as process {pid}"), diagnose_icon(read_icon_report(paths, pid))]


def _notifications(paths: Paths) -> Iterator[Finding]:
    if sys.platform == "darwin":
        return diagnose_app(running_tray_pid(paths))
    return diagnose_notifications(system_notifier(post=lambda action: None))


def _login() -> Finding:
    if not autostart.is_enabled():
        return Finding("Login", "the tray does not start at login", "Run `warmtray install`.", optional=True)
    if sys.platform == "darwin" and not login_macos.is_loaded():
        return Finding("Login", f"{autostart.location()} is switched off", login_macos.SWITCH_ON, optional=True)
    return Finding("Login", autostart.location())


def _prices(config: Config) -> Finding:
    as_of = config.prices.table.as_of
    age_days = (date.today() - date.fromisoformat(as_of)).days
    fix = "Upgrade warmtray, or set `prices` in the config." if age_days > _OLD_PRICES_DAYS else None
    return Finding("Prices", f"table of {as_of}, {plural(max(age_days, 0), 'day')} old", fix)


def _folders(engine: Engine) -> Iterator[Finding]:
    for folder in engine.claude_dirs:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            yield Finding("Folder", f"{folder}, {plural(sum(1 for _ in transcripts(folder)), 'transcript')}")
        else:
            fix = "Start Claude Code once, or point CLAUDE_CONFIG_DIR or `claude_dirs` at its folder."
            yield Finding("Folder", f"{folder} is missing or cannot be read", fix)
    for path, why in engine.unreadable_files.items():
        yield Finding("File", f"{path}: {why}", "Other sessions are not affected. Delete it if it is a stale timer.")
    for problem in UserState(engine.paths).problems:
        yield Finding("File", problem, "Correct it or delete it.")


def _disks(folders: list[str]) -> Iterator[Finding]:
    """Hooks keep quiet about a write that fails."""
    for folder in filter(os.path.isdir, folders):
        probe = os.path.join(folder, f"{SCRATCH_PREFIX}doctor.tmp")
        try:
            write_atomic(probe, b"?", durable=True)
            os.unlink(probe)
        except OSError as error:
            yield Finding("Disk", f"{folder}: {error.strerror}", "Free some space, or make the folder writable.")


def _hooks(claude_dir: str, client: Version | None, in_use: list[str]) -> list[Finding]:
    try:
        settings = SettingsFile(claude_dir).read()
    except (FileProblem, OSError) as error:
        return [Finding("Hooks", str(error), "Correct the file, then run `warmtray install`.")]
    if not entries.installed(settings, HOOK) and not entries.wrapped_by_user(settings):
        text = "not registered; the countdown works without them"
        return [Finding("Hooks", text, "Run `warmtray install`.", optional=True)]
    registration = _registration(settings, client)
    obstacles = conflicts(claude_dir, in_use)
    if obstacles and not registration.fix:
        return obstacles  # without an "ok" above them
    return [registration, *obstacles]


def _registration(settings: entries.Json, client: Version | None) -> Finding:
    events = entries.installed(settings, HOOK)
    waiters = entries.installed(settings, WAITER)
    line = entries.our_status_line(settings)
    if missing := [path for path in (*events.values(), *waiters.values(), line) if path and is_gone(path)]:
        return Finding("Hooks", f"{missing[0]} is gone", "Run `warmtray install` again.")
    places = [*events, *entries.wrapped_by_user(settings)]
    wanted = entries.installed(entries.with_ours({}, client, status_line=False, mod_folder=None), HOOK)
    if lacking := [event for event in wanted if event not in places]:
        return Finding(
            "Hooks", f"this Claude Code also has {', '.join(lacking)}", "Run `warmtray install` again.", optional=True
        )
    return Finding("Hooks", ", ".join([*places, "the status line"] if line else places))


def _old_backup(claude_dir: str) -> Iterator[Finding]:
    path = old_backup_path(claude_dir)
    if os.path.exists(path):
        text = f"{path} is an earlier release's copy of your settings, and may hold secrets"
        yield Finding("File", text, "Run `warmtray install`, which deletes it.", optional=True)


def _mod(paths: Paths, claude_dir: str, client: Version | None) -> Finding:
    """Holding is optional, so it can only fail for someone who has set it up."""
    is_wanted = os.path.exists(mod_folder(claude_dir))
    if obstacle := mod.why_it_cannot_load(claude_dir, client):
        cause, remedy = obstacle
        return Finding("Hold", cause, remedy, optional=not is_wanted)
    if not mod.is_current(paths, claude_dir):
        return Finding("Hold", "the mod is from another version or copy of warmtray", "Run `warmtray install` again.")
    return Finding("Hold", f"the mod is in {mod_folder(claude_dir)}")


def _mod_in_sessions(engine: Engine) -> Iterator[Finding]:
    without_mod = []
    for row in engine.view(time.time()).at_risk:
        session = engine.session(row.session_id)
        status = loaded_mod(session) if session else None
        name = f"session {row.session_id[:8]}"
        if status is None:
            without_mod.append(name)
        elif status.failure:
            fix = "Run `warmtray install` again. A host that lets mods start no program cannot be held."
            yield Finding("Hold", f"the mod in {name} cannot run warmtray: {status.failure}", fix)
        elif row.candidate.summarised_at:
            text = f"policy keeps the mod in {name} from putting off idle compaction"
            yield Finding("Hold", text, mod.SUMMARY_ADVICE, optional=True)
    if without_mod:
        yield Finding("Hold", f"the mod is not loaded in {', '.join(without_mod)}", mod.RELOAD_ADVICE, optional=True)
