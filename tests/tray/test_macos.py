"""Our macOS backend and pystray's, on a stand-in for AppKit that refuses unknown names and other threads."""

import signal
import threading

import pytest

from tests.support.cocoa import rectangle
from tests.support.tools import posix_only
from tray_app.present.actions import Mute, Quit
from tray_app.tray.state import build_state

T = 1_790_000_000


def new_tray(post=print, problem_changed=print):
    from tray_app.tray.macos import MacTray

    return MacTray(post, problem_changed)


def run_through(tray, *states):
    for state in states:
        tray.show(state)
    tray.stop()
    tray.run()


def test_the_menu_ticks_in_place_and_everything_happens_on_the_main_thread(claude, cocoa):
    clicks = []
    tray = new_tray(clicks.append)
    native = cocoa.appkit.NSMenu
    delegate = native.setDelegate_.call_args.args[0]
    claude.session("first").turn(T, ttl=300)

    def engine():
        tray.show(build_state(claude.view(T + 28), T + 28))
        cocoa.later(delegate.menuNeedsUpdate_, native)
        cocoa.later(delegate.menuWillOpen_, native)
        claude.session("newcomer").turn(T + 1, ttl=300)
        for now in (T + 29, T + 29.5):
            tray.show(build_state(claude.view(now), now))
        cocoa.later(delegate.menuDidClose_, native)
        cocoa.later(lambda: cocoa.entries[1].click())
        tray.stop()

    threading.Thread(target=engine).start()
    tray.run()
    button = cocoa.appkit.NSStatusBarButton
    assert (button.setImage_.call_count, button.setToolTip_.call_count) == (1, 1)
    assert [call.args[0] for call in button.setTitle_.call_args_list] == [" 4:32", " 4:31"]
    assert [call.args[0].split()[0] for call in cocoa.entries[2].setTitle_.call_args_list] == ["4m32", "4m31"]
    assert [(type(click), click.project.name) for click in clicks] == [(Mute, "first")]
    native.removeAllItems.assert_called_once()


def test_the_dock_icon_goes_before_the_item_is_made(cocoa):
    items_made = []
    make_item = cocoa.appkit.NSStatusBar.statusItemWithLength_
    cocoa.appkit.NSApplication.setActivationPolicy_ = lambda policy: items_made.append((policy, make_item.call_count))
    new_tray()
    assert items_made == [(1, 0)]


def test_the_title_says_only_what_the_icon_does_not_and_app_nap_is_off_while_counting(claude, cocoa):
    claude.session().turn(T, ttl=3600)
    states = [build_state(claude.view(T + 60), T + 60)]
    claude.session("short").turn(T + 3000, ttl=300)
    states += [build_state(claude.view(T + age), T + age) for age in (3028, 3255, 3700)]
    assert [state.label for state in states] == ["59m", "4:32", "0:45", ""]
    run_through(new_tray(), *states)
    assert [call.args[0] for call in cocoa.appkit.NSStatusBarButton.setTitle_.call_args_list] == ["", " 4:32", ""]
    process = cocoa.appkit.NSProcessInfo
    process.beginActivityWithOptions_reason_.assert_called_once()
    process.endActivity_.assert_called_once_with(process.beginActivityWithOptions_reason_.return_value)


@pytest.mark.parametrize(
    ("frame", "advice"),
    [
        ((1200, 1084, 34, 33), None),
        ((1200, 1117, 34, 33), None),  # the menu bar hides itself
        ((1200, 1117, 34, 0), "System Settings"),
        ((0, -22, 34, 22), "System Settings"),
        ((-4000, 1084, 34, 33), "menu bar manager"),
        ((900, 1084, 34, 33), "notch"),
    ],
)
def test_the_tray_finds_out_whether_its_item_is_on_screen(cocoa, frame, advice):
    news = []
    tray = new_tray(problem_changed=lambda: news.append(tray.problem))
    run_through(tray)
    assert (tray.problem, tray.had_host) == (None, False)
    cocoa.appkit.NSWindow.frame.return_value = rectangle(*frame)
    cocoa.fire_timers()
    assert advice in tray.problem if advice else tray.problem is None
    assert tray.had_host == (advice is None)
    cocoa.appkit.NSWindow.frame.return_value = rectangle(1200, 1084, 34, 33)
    cocoa.fire_timers()
    assert (tray.had_host, news[-1], len(news)) == (True, None, 2 if advice else 1)


@posix_only
@pytest.mark.parametrize("nohup", [False, True])
def test_closing_the_terminal_reaches_appkits_loop_unless_it_is_ignored(cocoa, request, nohup):
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: None)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, before))
    posted = []
    tray = new_tray(posted.append)
    tray.stop()
    tray.run()
    handlers = dict(call.args for call in cocoa.tools.MachSignals.signal.call_args_list)
    handlers.get(signal.SIGHUP, lambda number: None)(signal.SIGHUP)
    assert posted == ([] if nohup else [Quit()])
