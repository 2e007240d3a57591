"""The installed command on a real panel, notification daemon and sound server."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

from tests.support.claude import Claude
from tests.support.tools import require, run, script, status, until, warmtray

ICON, FIRST_PROJECT_ROW = (15, 15), (100, 73)


def start_tray(desktop, spawn, **options):
    tray = spawn("warmtray", **options)
    until(desktop.item)
    return tray


def shows_colour(desktop, path, colour):
    desktop.screenshot(path)
    corner = Image.open(path).convert("RGB").crop((0, 0, 30, 30))
    return sum(count for count, pixel in corner.getcolors(900) if pixel == colour) > 40


def test_the_icon_appears_and_a_mouse_click_mutes_the_row_that_was_shown(claude, desktop, spawn, screenshots):
    claude.timer("first", time.time() - 20, project="R&D_notes")
    start_tray(desktop, spawn)
    until(lambda: shows_colour(desktop, screenshots / "icon.png", (0x00, 0x7A, 0x5A)))

    def session_row(name):
        desktop.screenshot(screenshots / name)
        return Image.open(screenshots / name).convert("RGB").crop((30, 88, 200, 110))

    desktop.pointer("mousemove", *ICON, "click", 1, "sleep", 1)
    until(lambda: len(session_row("menu.png").getcolors(9999)) > 9)  # there is text
    desktop.pointer("mousemove", *FIRST_PROJECT_ROW, "sleep", 0.3)
    claude.timer("sooner", time.time() - 100, project="newcomer")
    until(lambda: desktop.label().startswith("3:"))
    before = session_row("menu-later.png").tobytes()
    until(lambda: session_row("menu-later.png").tobytes() != before)  # it ticks while open
    desktop.pointer("click", 1)
    assert until(lambda: [row["project"] for row in status() if row["muted"]]) == ["R&D_notes"]
    until(lambda: desktop.has_row("newcomer"))
    warmtray("unmute", "R&D_notes")
    until(lambda: not desktop.has_row("muted"))


def test_doctor_hears_of_the_icon_from_the_tray_and_its_test_message_appears(desktop, spawn):
    start_tray(desktop, spawn)
    said = until(lambda: "Icon:          on screen" in (output := warmtray("doctor", code=None).stdout) and output)
    assert "delivered to dunst" in said
    until(desktop.notifications)


def test_the_reminder_appears_sounds_closes_and_does_not_repeat(claude, desktop, spawn, screenshots):
    loudest = desktop.record_sound()
    claude.expiring(3000)
    tray = start_tray(desktop, spawn)
    until(lambda: os.path.exists(claude.paths.state("today.json")))  # the audit takes longer than any alert at launch
    assert (desktop.notifications(), loudest()) == (0, 0)  # no greeting
    session = claude.expiring(601, project="a<b>c")
    until(desktop.notifications)
    desktop.screenshot(screenshots / "reminder.png")
    until(lambda: loudest() > 0.1)
    session.prompt(time.time())
    until(lambda: not desktop.notifications())

    claude.expiring(590)
    until(desktop.notifications)
    desktop.choose("Quit")
    assert (tray.wait(10), desktop.notifications()) == (0, 0)
    until(lambda: not desktop.item())
    start_tray(desktop, spawn)
    desktop.choose("Test alert")  # it queues behind anything that was due at launch
    assert until(desktop.notifications) == 1


@pytest.mark.parametrize(("button", "outcome"), [("Done", "dismissed"), ("Keep warm", "held"), ("Mute", "muted")])
def test_a_warnings_buttons_do_what_they_say(claude, desktop, spawn, home, button, outcome):
    claude.expiring(590, 150_000).with_mod()
    (home / "button").write_text(button)
    start_tray(desktop, spawn)
    until(desktop.notifications)
    run("dunstctl", "context")
    until(lambda: status()[0][outcome])


def test_a_click_on_a_warning_brings_up_the_sessions_window_and_mutes_nothing(claude, desktop, spawn, home):
    require("xterm")
    for name in ("session", "other"):
        shell = f"echo $$ > {name}.pid; cat > {name}.txt"
        spawn("xterm", "-T", name, "-geometry", "60x20+0+200", "-e", "sh", "-c", shell)
        until(lambda name=name: name in run("xdotool", "getactivewindow", "getwindowname", code=None).stdout)
    pid = int(until(lambda: (home / "session.txt").exists() and (home / "session.pid").read_text()))
    claude.expiring(590).registry(pid, "idle", time.time() - 3000)
    start_tray(desktop, spawn)
    until(desktop.notifications)
    run("dunstctl", "action")  # what a click on the body does
    until(lambda: "session" in run("xdotool", "getactivewindow", "getwindowname", code=None).stdout)
    desktop.pointer("type", "carry on\n")
    until(lambda: (home / "session.txt").read_text() == "carry on\n")
    assert not status()[0]["muted"]


def test_it_outlives_a_late_panel_a_restarted_panel_and_a_lost_bus(claude, bare_desktop, spawn):
    desktop = bare_desktop
    claude.expiring(590)
    tray = spawn("warmtray", stderr=subprocess.PIPE)
    assert b"No tray" in tray.stderr.readline()
    until(desktop.notifications)
    for ending in (None, "panel", "bus_daemon"):
        if ending:
            getattr(desktop, ending).terminate()
            desktop.panel.wait(10)
        if ending == "bus_daemon":
            desktop.bus_daemon.wait(10)
            desktop.start_bus()
        desktop.start_panel()
        until(desktop.item)
        assert any(b"The icon is up" in line for line in tray.stderr)
    desktop.choose("Test alert")
    until(desktop.notifications)


def test_it_follows_a_folder_that_comes_late_or_again_and_the_config(claude, desktop, spawn):
    start_tray(desktop, spawn)
    for minutes in (47, 30):
        shutil.rmtree(claude.path, ignore_errors=True)
        session = claude.expiring(minutes * 60 + 50)
        until(lambda expected=f"{minutes}m": desktop.label() == expected)
        session.turn(time.time() - 2)
        until(lambda: desktop.label() == "59m")
    desktop.choose("Sound: on")
    until(lambda: desktop.has_row("Sound: off"))
    claude.config(cold_ttl="long", sound=False)
    until(lambda: desktop.has_row("cold_ttl") and desktop.has_row("Sound: off"))


def test_the_tray_serves_every_folder_that_was_installed_into(claude, desktop, home):
    work = Claude(home / "work")
    claude.expiring(3000, project="private")
    work.session("office").turn(time.time() - 400, ttl=300).turn(time.time() - 2, ttl=300, read=0)
    warmtray("install", "--yes", "--no-autostart")
    try:
        warmtray("install", "--yes", env={"CLAUDE_CONFIG_DIR": str(work.path)})
        until(lambda: desktop.item() and desktop.has_row("private") and desktop.has_row("office"))
        until(lambda: desktop.has_row("cold restarts today: $1.44"))
        assert str(work.path) not in (home / ".config/autostart/warmtray.desktop").read_text()
    finally:
        warmtray("uninstall", "--yes")


def test_the_demo_touches_nothing_of_the_users(desktop, spawn, home):
    demo = spawn("warmtray", "demo", stdout=subprocess.DEVNULL)
    until(lambda: desktop.item() and desktop.has_row("needs approval"))
    desktop.choose("shop — click")
    until(lambda: desktop.has_row("shop — muted"))
    demo.terminate()
    assert demo.wait(10) == 0
    assert not list(home.rglob("warmtray*")) and not (home / ".claude").exists()


def test_the_menus_snooze_report_and_config_rows(claude, desktop, spawn, home):
    script(home / "bin" / "xdg-open", f"import sys; print(sys.argv[1], file=open({str(home / 'opened')!r}, 'a'))")
    claude.expiring(590)
    start_tray(desktop, spawn, env=os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}"})
    until(desktop.notifications)
    for label in ("For 1 h", "Open report", "Open config"):
        desktop.choose(label)
    until(lambda: desktop.has_row("Snoozed until") and not desktop.notifications())
    until(lambda: (home / "opened").exists() and (home / "opened").read_text().count("\n") == 2)
    opened = [Path(path) for path in (home / "opened").read_text().split()]
    assert {path.name for path in opened if path.stat().st_size} == {"cache-countdown.json", "report.html"}
