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


@pytest.mark.parametrize(("compact", "most_rows", "in_view"), [(False, 30, 8), (True, 16, 4)])
def test_of_two_hundred_sessions_the_soonest_are_listed_and_the_rest_counted(claude, compact, most_rows, in_view):
    sessions = [claude.session(f"app{number % 37}").turn(T - 200 + number) for number in range(200)]
    menu = frame(claude).menu(compact=compact)
    keys = [item.key for item in walk(menu)]
    assert len(keys) == len(set(keys))
    assert len(menu) <= most_rows
    listed = {key.removeprefix("session:") for key in keys if key.startswith("session:")}
    assert listed == {session.id for session in sessions[: in_view + 40]}
    assert f"{160 - in_view} more: see warmtray status --all" in [item.label for item in walk(menu)]


def test_gnomes_menu_is_two_levels_deep_at_most(claude):
    for number in range(20):
        claude.session(f"app{number}").turn(T - number).with_mod()
    assert not any(below.children for item in frame(claude).menu(compact=True) for below in item.children)


def test_muted_sessions_do_not_crowd_the_others_out(claude):
    bots = [claude.session("bots").turn(T - 600) for _ in range(20)]
    mine = claude.session("mine").turn(T)
    UserState(claude.paths).set_muted(bots[0].row(T).project, muted=True)
    assert f"session:{mine.id}" in [item.key for item in frame(claude).menu(compact=True)]


def test_the_icon_follows_the_soonest_unmuted_session(claude):
    assert frame(claude).icon.shape is IconKind.EMPTY
    soon, late = claude.session("soon").turn(T - 240, ttl=300), claude.session("late").turn(T)
    assert (frame(claude).icon[:2], frame(claude).label) == ((IconKind.SECONDS, 30), "0:30")
    UserState(claude.paths).set_muted(soon.row(T).project, muted=True)
    assert frame(claude).icon[:2] == (IconKind.GREEN, 59)
    assert frame(claude).tooltip == "late: 59 min left\n300k tokens ($2.34) would be sent again"
    UserState(claude.paths).set_muted(late.row(T + 1).project, muted=True)
    assert frame(claude).icon.shape is IconKind.MUTED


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


def test_a_session_that_moves_to_a_folded_list_is_still_shown_in_the_open_menu(claude):
    sessions = [claude.session().turn(T - 600 + number) for number in range(30)]
    host = Host(claude)
    assert any("49 min" in label for _, label in host.rows())
    host.menu.AboutToShow(0)
    sessions[0].turn(T)
    assert any("59 min" in label for _, label in host.rows())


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
