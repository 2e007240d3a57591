"""The checks behind `warmtray doctor`."""

import os
import shutil
import sys
import tempfile
import time
import wave
from collections.abc import Iterator
from datetime import date
from shlex import quote
from typing import NamedTuple

from tray_app.claude.layout import transcripts
from tray_app.core.holding import loaded_mod
from tray_app.files.atomic import SCRATCH_PREFIX, write_atomic
from tray_app.files.jsonfile import FileProblem
from tray_app.host import dbus
from tray_app.install import autostart, entries, mod
from tray_app.install.programs import Version, client_version
from tray_app.install.settings_file import SettingsFile
from tray_app.notify.notifier import ChannelError
from tray_app.notify.push import push
from tray_app.notify.sound import play_file
from tray_app.present.plan_wording import session_name
from tray_app.present.wording import plural
from tray_app.runtime.engine import Engine
from tray_app.storage.config_location import config_path
from tray_app.storage.paths import Paths
from tray_app.storage.tray_lock import running_tray_pid

_OLD_PRICES_DAYS = 120


class Finding(NamedTuple):
    subject: str
    text: str
    fix: str | None = None  # set: the check failed
    optional: bool = False


def findings(paths: Paths) -> Iterator[Finding]:
    engine = Engine.load(paths, time.time())
    yield from _folders(engine)
    yield from _disks([os.path.join(paths.claude_dirs[0], "state"), paths.state()])
    folders = paths.with_installed().present_dirs()
    client = client_version()
    for folder in folders:
        for found in (_hooks(folder, client), _mod(paths, folder, client)):
            if len(folders) > 1:
                command = f"warmtray install --claude-dir {quote(folder)}"
                fix = found.fix and found.fix.replace("warmtray install", command)
                found = found._replace(text=f"{folder}: {found.text}", fix=fix)
            yield found
    if any(os.path.exists(mod.folder_in(folder)) for folder in folders):
        yield from _mod_in_sessions(engine)
    yield from (
        Finding("Config", problem.removeprefix("Config: "), f"Correct {paths.config}.")
        for problem in engine.config.problems
    )
    if not engine.config.problems:
        yield Finding("Config", paths.config if os.path.exists(paths.config) else "none; the defaults apply")
    for path in map(config_path, folders):
        if os.path.exists(path) and os.path.realpath(path) != os.path.realpath(paths.config):
            fix = f"Move its settings into {paths.config}, and delete it."
            yield Finding("Config", f"{path} applies to its folder's hooks and pings, and not to the tray", fix, True)
    yield from _desktop()
    pid = running_tray_pid(paths)
    yield (
        Finding("Tray", f"running as process {pid}") if pid else Finding("Tray", "not running", "Run `warmtray`.", True)
    )
    if autostart.is_enabled():
        yield Finding("Login", autostart.location())
    else:
        yield Finding("Login", "the tray does not start at login", "Run `warmtray install`.", True)
    yield _sound()
    if urls := engine.config.settings.push:
        try:
            push(urls, None)
            yield Finding("Push", f"{plural(len(urls), 'URL')}; Test alert in the menu sends a message")
        except ChannelError as error:
            yield Finding("Push", str(error), "Correct `push` in the config.")
    as_of = engine.config.prices.table.as_of
    age = (date.today() - date.fromisoformat(as_of)).days
    fix = "Upgrade warmtray, or set `prices` in the config." if age > _OLD_PRICES_DAYS else None
    yield Finding("Prices", f"table of {as_of}, {plural(max(age, 0), 'day')} old", fix)


def _folders(engine: Engine) -> Iterator[Finding]:
    for folder in engine.claude_dirs:
        if os.path.isdir(folder) and os.access(folder, os.R_OK):
            yield Finding("Folder", f"{folder}, {plural(sum(1 for _ in transcripts(folder)), 'transcript')}")
        else:
            fix = "Start Claude Code once, or point CLAUDE_CONFIG_DIR or `claude_dirs` at its folder."
            yield Finding("Folder", f"{folder} is missing or cannot be read", fix)
    for path, why in engine.tracker.unreadable.items():
        yield Finding("File", f"{path}: {why}", "Other sessions are not affected. Delete it if it is a stale timer.")
    for problem in engine.user_state.problems if engine.user_state else ():
        yield Finding("File", problem, "Correct it or delete it.")


def _disks(folders: list[str]) -> Iterator[Finding]:
    """Hooks keep quiet about a write that fails."""
    for folder in filter(os.path.isdir, folders):
        try:
            write_atomic(probe := os.path.join(folder, f"{SCRATCH_PREFIX}doctor.tmp"), b"?", durable=True)
            os.unlink(probe)
        except OSError as error:
            yield Finding("Disk", f"{folder}: {error.strerror}", "Free some space, or make the folder writable.")


def _hooks(claude_dir: str, client: Version | None) -> Finding:
    try:
        settings = SettingsFile(claude_dir).read()
    except (FileProblem, OSError) as error:
        return Finding("Hooks", str(error), "Correct the file, then run `warmtray install`.")
    events, waiters = entries.installed(settings, entries.HOOK), entries.installed(settings, entries.WAITER)
    if not events:
        return Finding("Hooks", "not registered; the countdown works without them", "Run `warmtray install`.", True)
    line = entries.our_status_line(settings)
    if missing := [path for path in (*events.values(), *waiters.values(), line) if path and not shutil.which(path)]:
        return Finding("Hooks", f"{missing[0]} is gone", "Run `warmtray install` again.")
    if settings.get("disableAllHooks"):
        return Finding("Hooks", "switched off by disableAllHooks", "Remove that key from settings.json.")
    wanted = entries.installed(entries.with_ours({}, client, status_line=False, mod_folder=None), entries.HOOK)
    if lacking := [event for event in wanted if event not in events]:
        return Finding(
            "Hooks", f"this Claude Code also has {', '.join(lacking)}", "Run `warmtray install` again.", True
        )
    return Finding("Hooks", ", ".join([*events, "the status line"] if line else events))


def _mod(paths: Paths, claude_dir: str, client: Version | None) -> Finding:
    """Holding is optional, so it can only fail for someone who has set it up."""
    is_wanted = os.path.exists(mod.folder_in(claude_dir))
    if obstacle := mod.why_it_cannot_load(claude_dir, client):
        cause, remedy = obstacle
        return Finding("Hold", cause, remedy, optional=not is_wanted)
    if not mod.is_current(paths, claude_dir):
        return Finding("Hold", "the mod is from another version or copy of warmtray", "Run `warmtray install` again.")
    return Finding("Hold", f"the mod is in {mod.folder_in(claude_dir)}")


def _mod_in_sessions(engine: Engine) -> Iterator[Finding]:
    for row in engine.view(time.time()).at_risk:
        status, name = loaded_mod(engine.tracker.sessions[row.session_id]), session_name(row)
        if status is None:
            yield Finding("Hold", f"{name} has not loaded the mod", mod.RELOAD_ADVICE, optional=True)
        elif status.failure:
            fix = "Run `warmtray install` again. A host that lets mods start no program cannot be held."
            yield Finding("Hold", f"the mod in {name} cannot run warmtray: {status.failure}", fix)
        elif row.candidate.summarised_at:
            text = f"policy keeps the mod in {name} from putting off idle compaction"
            yield Finding("Hold", text, mod.SUMMARY_ADVICE, optional=True)


def _desktop() -> Iterator[Finding]:
    if sys.platform == "win32":
        yield Finding("Tray host", "the taskbar; Windows hides new icons under ^ until you drag them out")
        yield Finding("Notifications", "from the tray icon; Do Not Disturb hides them")
    elif sys.platform == "darwin":
        yield Finding("Tray host", "the menu bar")
        yield Finding("Notifications", "through osascript; allow Script Editor in System Settings, Notifications")
    elif (names := dbus.service_names()) is None:
        fix = "Run warmtray inside a desktop session, or use `warmtray watch` and push."
        yield from (
            Finding(subject, "there is no D-Bus session bus", fix) for subject in ("Tray host", "Notifications")
        )
        if dbus.is_gnome():
            yield Finding("Tray host", "unknown", dbus.no_tray_host(), True)
    else:
        hosted, notifies = dbus.TRAY_WATCHER in names and not dbus.watcher_has_no_host(), dbus.NOTIFICATIONS in names
        yield Finding("Tray host", "found") if hosted else Finding("Tray host", "none", dbus.no_tray_host())
        fix = "Start a notification daemon, such as dunst or mako."
        yield Finding("Notifications", "found") if notifies else Finding("Notifications", "no service", fix)


def _sound() -> Finding:
    try:
        with tempfile.TemporaryDirectory() as folder:
            with wave.open(path := os.path.join(folder, "silence.wav"), "wb") as file:
                file.setparams((1, 2, 22050, 0, "NONE", ""))
                file.writeframes(bytes(2000))
            play_file(path)
    except ChannelError as error:
        return Finding("Sound", str(error), "It needs a running sound server, and pw-play, paplay or aplay.")
    except OSError as error:
        return Finding("Sound", str(error), "Chimes need a temporary folder with some free space.")
    return Finding("Sound", "a silent test file played")
