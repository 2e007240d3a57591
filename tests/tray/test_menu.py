import time

import pytest

from tray_app.present.actions import Mute
from tray_app.storage.user_state import UserState
from tray_app.tray.icon import IconKind, IconSpec, draw
from tray_app.tray.items import walk
from tray_app.tray.linux.dbusmenu import DBusMenu
from tray_app.tray.state import build_state

T = 1_790_000_000


def frame(claude, now=T + 30):
    return build_state(claude.view(now), now)


def test_sessions_are_grouped_by_project_soonest_first(claude):
    claude.session("late").turn(T).record("ai-title", aiTitle="Fix\nlogin\x1b[2J")
    claude.session("soon", "b").turn(T - 60, tool="AskUserQuestion")
    claude.session("late", "c").turn(T - 7200)
    menu = frame(claude).menu()
    assert [item.label.strip() for item in menu[:7] if item.label] == [
        "$4.68 at risk in 2 sessions",
        "soon — click to mute",
        "58 min  ·  b  ·  300k  ·  $2.34  ·  waiting for you",
        "late — click to mute",
        "59 min  ·  Fix login [2J  ·  300k  ·  $2.34",
        "Cold but still open (1)",
    ]
    assert "$2.34 to resume" in menu[6].children[1].label


def test_two_hundred_sessions_are_all_there_and_every_menu_fits_a_screen(claude):
    for number in range(200):
        claude.session(f"app{number % 37}").turn(T - number)
    menu = frame(claude).menu()
    keys = [item.key for item in walk(menu)]
    assert sum(key.startswith("session:") for key in keys) == 200 and len(keys) == len(set(keys))
    compact = frame(claude).menu(compact=True)
    assert len(compact) <= 16 and sum(item.key.startswith("session:") for item in walk(compact)) == 200
    assert not any(below.children for item in compact for below in item.children)
    assert max(len(menu), *(len(item.children) for item in walk(menu))) <= 32


def test_muted_sessions_do_not_crowd_the_others_out(claude):
    bots = [claude.session("bots").turn(T - 600) for _ in range(20)]
    mine = claude.session("mine").turn(T)
    UserState(claude.paths).set_muted(bots[0].row(T).project, True)
    assert f"session:{mine.id}" in [item.key for item in frame(claude).menu(compact=True)]


def test_the_icon_follows_the_soonest_unmuted_session(claude):
    assert frame(claude).face.shape is IconKind.EMPTY
    soon, late = claude.session("soon").turn(T - 240, ttl=300), claude.session("late").turn(T)
    assert (frame(claude).face[:2], frame(claude).label) == ((IconKind.SECONDS, 30), "0:30")
    UserState(claude.paths).set_muted(soon.row(T).project, True)
    assert frame(claude).face[:2] == (IconKind.GREEN, 59)
    assert frame(claude).tooltip == "late: 59 min left\n300k tokens ($2.34) would be sent again"
    UserState(claude.paths).set_muted(late.row(T + 1).project, True)
    assert frame(claude).face.shape is IconKind.MUTED


@pytest.mark.parametrize("size", [16, 22])
def test_every_look_differs_even_without_colour(size):
    greys = [draw(IconSpec(shape, 9, 8), size).convert("LA").tobytes() for shape in IconKind]
    differences = (
        sum(abs(a - b) > 48 for a, b in zip(one, other, strict=True))
        for i, one in enumerate(greys)
        for other in greys[:i]
    )
    assert min(differences) > size * size / 8


class Host:
    def __init__(self, claude):
        self.claude, self.clicks, self.signals = claude, [], []
        self.menu = DBusMenu(lambda name, *_: self.signals.append(name), self.clicks.append, time.monotonic)

    def rows(self, now=T + 30):
        self.menu.update(frame(self.claude, now).menu, only_time_changed=False)
        return [(row[0], row[1].get("label", "  ")[1]) for _, row in self.menu.GetLayout(0, 1, [])[1][2]]


def test_rows_tick_but_stand_still_while_the_menu_is_open(claude):
    claude.session("first").turn(T, ttl=300)
    host = Host(claude)
    before = host.rows()
    host.menu.AboutToShow(0)
    claude.session("newcomer").turn(T - 100, ttl=300)
    during = host.rows(T + 31)
    assert [row[0] for row in during] == [row[0] for row in before] and "4:29" in during[3][1]
    host.menu.Event(0, "closed", None, 0)
    assert "newcomer" in host.rows()[2][1]
    host.menu.Event(before[2][0], "clicked", None, 0)
    assert [(type(click), click.project.name) for click in host.clicks] == [(Mute, "first")]


def test_a_click_on_a_row_that_has_gone_does_nothing(claude):
    session, host = claude.session("first").turn(T), Host(claude)
    row_id = host.rows()[2][0]
    session.path.unlink()
    claude.session("my_other_app").turn(T)
    assert host.rows()[2][1].startswith("my__other__app")
    host.menu.Event(row_id, "clicked", None, 0)
    assert host.clicks == []


def test_a_page_of_a_long_list_is_sent_only_once_it_is_opened(claude):
    sessions = [claude.session(f"app{number % 37}").turn(T - number) for number in range(200)]
    host = Host(claude)

    def below(parent):
        return {row[0]: row[1]["label"][1] for _, row in host.menu.GetLayout(parent, -1, [])[1][2]}

    more = next(number for number, label in host.rows() if label.startswith("More sessions"))
    host.menu.AboutToShow(0)
    first, second, *_ = below(more)
    assert list(below(second).values()) == ["…"]
    assert host.menu.AboutToShow(second) == (True,)
    shown = below(second)
    assert sum("$2.34" in label for label in shown.values()) == 12
    for session in sessions[-15:]:  # these go to the last page, and every other session moves up
        session.turn(T + 20)
    host.rows()
    assert list(below(second)) == list(shown) and "no longer" not in str(below(second))
    assert list(below(first).values()) == ["…"]
    host.menu.Event(first, "opened", None, 0)
    assert len(below(first)) == 24 and not {*below(first).values()} & {*below(second).values()}
    host.menu.Event(0, "closed", None, 0)
    assert list(below(second).values()) == ["…"]
    host.menu.Event(next(iter(shown)), "clicked", None, 0)  # some hosts report it after the closing
    assert [type(click) for click in host.clicks] == [Mute]


def test_a_session_that_moves_to_a_blank_page_is_still_shown_in_the_open_menu(claude):
    sessions, host = [claude.session().turn(T - 600 + number) for number in range(60)], Host(claude)
    assert "49 min" in host.rows()[3][1]
    host.menu.AboutToShow(0)
    sessions[0].turn(T)
    assert "59 min" in host.rows()[3][1]


def test_a_host_that_fetches_by_level_gets_the_pages_before_it_places_them(claude):
    for number in range(60):
        claude.session(f"app{number}").turn(T - number)
    host = Host(claude)
    more = next(number for number, label in host.rows() if label.startswith("More sessions"))
    host.menu.AboutToShow(more)
    pages = [row[0] for _, row in host.menu.GetLayout(more, 1, [])[1][2]]
    assert [len(host.menu.GetLayout(page, 1, [])[1][2]) for page in pages] == [24, 24, 24, 24, 8]


def test_a_menu_left_open_goes_on_ticking_on_a_host_that_reports_closing(claude):
    claude.session().turn(T, ttl=300)
    host, now = Host(claude), 0
    host.menu = DBusMenu(lambda name, *_: host.signals.append(name), host.clicks.append, lambda: now)
    host.rows()
    for kind in ("opened", "closed", "opened"):
        host.menu.Event(0, kind, None, 0)
    host.signals.clear()
    for now in (150, 151, 152):
        host.menu.update(frame(claude, T + now).menu, only_time_changed=True)
    assert host.signals == ["ItemsPropertiesUpdated"] * 3
