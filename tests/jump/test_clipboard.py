"""Copies on real clipboards, and pastes with another program."""

import os
import sys

import psutil
import pytest

from tests.support.tools import linux_only, posix_only, require, run, script, until
from tray_app.jump.clipboard import copy

TEXT = "cd '/tmp/é ✓' && claude --resume $(id)"
COPY = "import sys; from tray_app.jump.clipboard import copy; sys.exit(not copy(sys.argv[1]))"


def copy_and_exit(screen, text, **variables):
    run(sys.executable, "-c", COPY, text, env=screen.variables | variables)


def paste_x11(x11, *options):
    require("xclip")
    return x11.run("xclip", "-out", "-selection", "clipboard", *options)


def holders(home):
    ours = [each for each in psutil.process_iter(["cmdline", "environ"]) if each.info["environ"]]
    ours = [each for each in ours if each.info["environ"].get("HOME") == str(home)]
    return [each for each in ours if "tray_app.jump.x11_clipboard" in each.info["cmdline"]]


def test_on_x11_the_text_outlives_the_command_and_needs_no_other_program(x11, home):
    copy_and_exit(x11, "first", PATH="")
    [first] = holders(home)
    copy_and_exit(x11, TEXT, PATH="")
    assert paste_x11(x11) == TEXT
    assert "UTF8_STRING" in paste_x11(x11, "-target", "TARGETS")
    until(lambda: first not in holders(home))


def test_on_wayland_wl_copy_is_used(sway):
    require("wl-copy", "wl-paste")
    copy_and_exit(sway, TEXT)
    assert sway.run("wl-paste") == TEXT


def test_without_wl_copy_only_gnome_is_trusted_to_pass_on_the_x11_clipboard(x11):
    wayland = {"WAYLAND_DISPLAY": "pretended", "PATH": ""}
    run(sys.executable, "-c", COPY, TEXT, env=x11.variables | wayland, code=1)
    copy_and_exit(x11, TEXT, XDG_CURRENT_DESKTOP="ubuntu:GNOME", **wayland)
    assert paste_x11(x11) == TEXT


@pytest.mark.slow
def test_without_wl_copy_kde_has_klipper(x11):
    require("klipper")
    x11.start("klipper")
    x11.wait_for_service("org.kde.klipper")
    until(
        lambda: (
            "setClipboard"
            in x11.call("org.kde.klipper", "/klipper", "org.freedesktop.DBus.Introspectable.Introspect")[0]
        )
    )
    copy_and_exit(x11, TEXT, WAYLAND_DISPLAY="pretended", PATH="")
    assert paste_x11(x11) == TEXT


@linux_only
@pytest.mark.parametrize("display", ["", "not a display"])
def test_with_no_display_it_says_so(monkeypatch, display):
    monkeypatch.setenv("DISPLAY", display)
    assert copy(TEXT) is False


@posix_only
def test_on_macos_pbcopy_is_given_utf8(home, monkeypatch):
    body = "import os, sys\nopen(os.path.expanduser('~/' + os.environ['LC_ALL']), 'wb').write(sys.stdin.buffer.read())"
    script(home / "bin" / "pbcopy", body)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        assert copy(f"{TEXT}\udcff")
    assert (home / "en_US.UTF-8").read_text(encoding="utf-8") == f"{TEXT}?"


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_on_windows_the_text_can_be_pasted():
    import pyperclip

    assert copy(TEXT)
    assert pyperclip.paste() == TEXT
