"""The Mac app's notifier, on a stand-in for the notification centre."""

import pytest

from tests.support.notification_centre import CONSTANTS
from tests.support.tools import posix_only, script
from tray_app.notify.diagnosis import diagnose_notifications
from tray_app.notify.macos import ScriptNotifier
from tray_app.notify.notifier import ChannelError, Notification
from tray_app.present.actions import Copy, GoTo, Offer
from tray_app.present.messages import Message

pytestmark = posix_only
BODY = CONSTANTS["UNNotificationDefaultActionIdentifier"]
DISMISS = CONSTANTS["UNNotificationDismissActionIdentifier"]
NOT_ASKED, DENIED, ALLOWED = 0, 1, 2
NO_STYLE, BANNERS, ALERTS = 0, 1, 2


def warning(name, key):
    button = Offer("copy", f"Copy {name}", Copy(name))
    return Notification(Message(name, "soon"), 90, key=key, click=GoTo((name,)), buttons=[button])


def new_notifier(post=None):
    from tray_app.notify.macos_centre import CentreNotifier

    notifier = CentreNotifier()
    if post:
        notifier.start(post)
    return notifier


@pytest.fixture
def scripted(home, monkeypatch):
    """A file that gets the title which osascript is given."""
    script(home / "bin/osascript", f"import sys; open({str(home / 'scripted')!r}, 'w').write(sys.argv[-2])")
    monkeypatch.setenv("PATH", str(home / "bin"))
    return home / "scripted"


def test_each_notification_keeps_its_own_click_and_buttons(cocoa):
    posted = []
    notifier = new_notifier(posted.append)
    assert cocoa.centre.times_asked == 1 and notifier.has_desktop()
    notifier.show(warning("shop", 1))
    notifier.show(warning("blog", 2))
    shop, blog = cocoa.centre.on_screen().values()
    cocoa.centre.user_chooses(shop, BODY)
    cocoa.centre.user_chooses(shop, cocoa.centre.buttons_of(shop)["Copy shop"])
    cocoa.centre.user_chooses(blog, DISMISS)
    cocoa.centre.user_chooses(blog, cocoa.centre.buttons_of(blog)["Copy blog"])
    assert posted == [GoTo(("shop",)), Copy("shop"), Copy("blog")]
    assert cocoa.centre.options_while_active(blog) == [16 | 8]


def test_a_notification_goes_when_it_is_withdrawn_or_its_time_is_up(cocoa):
    notifier = new_notifier(print)
    notifier.show(warning("shop", 1))
    notifier.show(warning("blog", 2))
    notifier.withdraw(1)
    assert list(cocoa.centre.on_screen()) == ["blog"]
    assert [seconds for seconds, *_ in cocoa.timers] == [90, 90]
    cocoa.fire_timers()
    assert not cocoa.centre.on_screen()


def test_what_an_earlier_run_left_is_cleared_and_its_buttons_do_nothing(cocoa):
    new_notifier(print).show(warning("old", 1))
    left = cocoa.centre.on_screen()["old"]
    posted = []
    new_notifier(posted.append).show(warning("new", 1))
    cocoa.centre.user_chooses(left, "copy")
    assert (list(cocoa.centre.on_screen()), posted) == (["new"], [])


@pytest.mark.parametrize(("status", "error"), [(NOT_ASKED, None), (ALLOWED, "error 1")])
def test_osascript_steps_in_and_push_does_not_wait_for_it(cocoa, scripted, status, error):
    cocoa.centre.settings.status, cocoa.centre.error = status, error
    notifier = new_notifier(print)
    notifier.show(warning("shop", 1))
    assert scripted.read_text() == "shop"
    assert not notifier.has_desktop() and not ScriptNotifier().has_desktop()
    cocoa.centre.settings.status, cocoa.centre.error = ALLOWED, None
    notifier.show(warning("blog", 2))
    assert list(cocoa.centre.on_screen()) == ["blog"] and notifier.has_desktop()


def test_a_user_who_said_no_gets_none_by_another_way(cocoa, scripted):
    cocoa.centre.settings.status = DENIED
    notifier = new_notifier(print)
    with pytest.raises(ChannelError, match="System Settings"):
        notifier.show(warning("shop", 1))
    assert not scripted.exists() and not notifier.has_desktop()


@pytest.mark.parametrize(
    ("status", "style", "error", "expected"),
    [
        (ALLOWED, ALERTS, None, [("as alerts", False), ("delivered to", False)]),
        (ALLOWED, BANNERS, None, [("as banners", False), ("delivered to", False)]),
        (ALLOWED, ALERTS, "error 1", [("as alerts", False), ("not delivered", True)]),
        (ALLOWED, NO_STYLE, None, [("style None", True)]),
        (DENIED, ALERTS, None, [("not allowed", True)]),
        (NOT_ASKED, NO_STYLE, None, [("not allowed yet", True)]),
    ],
)
def test_doctor_reports_permission_style_and_delivery_and_leaves_the_tray_alone(cocoa, status, style, error, expected):
    new_notifier(print).show(warning("shop", 1))
    cocoa.centre.settings.status, cocoa.centre.settings.style, cocoa.centre.error = status, style, error
    for finding, (words, fails) in zip(diagnose_notifications(new_notifier()), expected, strict=True):
        assert words in finding.text
        assert bool(finding.fix and not finding.optional) == fails
    assert "shop" in cocoa.centre.on_screen() and cocoa.centre.times_asked == 1
