import os
import time
from functools import partial

import pytest
from PIL import ImageChops

from tray_app import __version__
from tray_app.core.projects import Project
from tray_app.present.actions import BringBack, GoTo, Mute
from tray_app.storage.user_state import UserState
from tray_app.tray.icon import IconKind, IconSpec, Mark, draw
from tray_app.tray.items import two_levels_deep, walk
from tray_app.tray.linux.dbusmenu import DBusMenu
from tray_app.tray.menu import Change, change_between
from tray_app.tray.state import build_state

T = 1_790_000_000


def frame(claude, now=T + 30):
    return build_state(claude.view(now), now)


def labels(menu):
    return [item.label for item in menu if item.label]


def submenu(menu, text):
    return next(item.children for item in walk(menu) if text in item.label and item.children)


def test_those_that_need_you_come_first_and_projects_keep_their_order(claude):
    claude.session("web", gitBranch="fix/login").turn(T - 3100).record("ai-title", aiTitle="Fix\nlogin\x1b[2J")
    claude.session("api", "busy").turn(T, tool="Bash")
    blocked = claude.session("api", "blocked").turn(T + 1, ttl=300, tool="Bash")
    blocked.registry(os.getpid(), "waiting", T + 2, waitingFor="permission prompt")
    claude.session("web", "old").turn(T - 20_000, 20_000).turn(T - 14_400)
    menu = frame(claude).menu()
    assert labels(menu) == [
        "$6.12 at risk in 3 sessions",
        "Go to api: needs approval, 4m31 left",
        "Go to Fix login [2J: reply by 14:21",
        "api — click to mute",
        "4m31  ·  blocked  ·  needs approval  ·  $1.44",
        "working  ·  busy  ·  $2.34",
        "web — click to mute",
        "7m  ·  Fix login [2J  ·  fix/login  ·  $2.34",
        "Expired (1)",
        "Snooze all alerts",
        "Open report",
        "Settings",
        "Quit",
        f"warmtray {__version__}",
    ]
    assert [item.dot.look for item in menu if item.key.startswith("session:")] == ["green", "hot", "amber"]
    assert next(item.action for item in menu if "Go to" in item.label) == GoTo(("blocked",))
    assert labels(submenu(menu, "Expired"))[1] == "expired 3 h ago  ·  old  ·  resume $2.34, fresh start $0.16"
    assert labels(submenu(menu, "blocked"))[:2] == ["Go to session", "Done with this one"]


def test_a_closed_or_background_session_leads_with_its_command(claude):
    claude.session("a", "closed").turn(T).record("cost-state")
    claude.session("b", "hidden").turn(T).registry(os.getpid(), "idle", T + 1, kind="bg", jobId="1a2b")
    menu = frame(claude).menu()
    assert labels(submenu(menu, "·  closed"))[0] == "Copy resume command"
    assert labels(submenu(menu, "hidden"))[0] == "Copy attach command"


def test_a_session_that_is_done_leaves_the_icon_and_the_total_and_can_be_brought_back(claude):
    claude.session("a", "finished").turn(T - 3400)
    claude.session("b").turn(T)
    UserState(claude.paths).set_dismissed(["finished"], T, dismissed=True)
    state = frame(claude)
    assert (state.label, state.icon.mark, state.menu()[0].label) == ("59m", None, "$2.34 at risk in 1 session")
    assert "Bring it back" in labels(submenu(submenu(state.menu(), "Done (1)"), "finished"))


def test_the_mark_shows_what_the_soonest_expiry_hides(claude):
    claude.session("soonest").turn(T, ttl=300)
    assert frame(claude).icon.mark is None
    claude.session("amber").turn(T - 3100)
    assert (frame(claude).label, frame(claude).icon.mark) == ("4:30", Mark.AMBER)
    stuck = claude.session("stuck").turn(T - 9000, tool="Bash")
    stuck.registry(os.getpid(), "waiting", T - 8999, waitingFor="permission prompt")
    assert (frame(claude).label, frame(claude).icon.mark) == ("4:30", Mark.WAITING)
    assert "Go to stuck: needs approval since 11:43" in labels(frame(claude).menu())
    stuck.registry(os.getpid(), "waiting", T, waitingFor="dialog open")
    assert frame(claude).icon.mark is Mark.AMBER


def test_the_offer_to_keep_warm_does_not_ask_for_a_mod_that_is_installed(claude):
    claude.session().turn(T)
    assert "install --hold" in str(labels(walk(frame(claude).menu())))
    claude.write("warmtray-mod/setup.json", {})
    shown = str(labels(walk(frame(claude).menu())))
    assert "/reload-plugins" in shown and "install" not in shown


@pytest.mark.parametrize(("compact", "most_rows", "in_view"), [(False, 28, 10), (True, 14, 4)])
def test_of_two_hundred_sessions_the_soonest_are_listed_and_the_rest_counted(claude, compact, most_rows, in_view):
    sessions = [claude.session(f"app{number % 37}").turn(T - 200 + number) for number in range(200)]
    menu = frame(claude).menu(compact=compact)
    keys = [item.key for item in walk(menu)]
    assert len(keys) == len(set(keys))
    assert len(labels(menu)) <= most_rows
    listed = {key.removeprefix("session:") for key in keys if key.startswith("session:")}
    assert listed == {session.id for session in sessions[: in_view + 40]}
    assert f"{160 - in_view} more: see warmtray status --all" in [item.label for item in walk(menu)]


def test_gnomes_menu_is_two_levels_deep_at_most(claude):
    for number in range(20):
        claude.session(f"app{number}").turn(T - number).with_mod()
    host = Host(claude, is_gnome=True)
    host.rows()
    second_level = [below for _, row in host.menu.GetLayout(0, -1, [])[1][2] for _, below in row[2]]
    assert second_level and not any(children for _, _, children in second_level)


def test_gnomes_menu_lists_fewer_sessions_when_other_rows_need_the_room(claude):
    for number in range(10):
        claude.session("app").turn(T - number).with_mod()
    assert len(labels(frame(claude).menu(compact=True))) == 14
    claude.session("app").turn(T - 3400)
    claude.session("app", "old").turn(T - 20_000)
    claude.session("app", "closed").turn(T).record("cost-state")
    assert len(labels(frame(claude).menu(compact=True))) == 14


@pytest.mark.parametrize(("height", "rows"), [(None, 14), (720, 12), (768, 14), (1080, 22), (2160, 29)])
def test_gnomes_menu_has_as_many_rows_as_leave_a_submenu_room_on_the_screen(claude, height, rows):
    for number in range(30):
        claude.session("app").turn(T - number)
    assert len(labels(frame(claude).menu(compact=True, screen_height=height))) == rows


def test_gnomes_menu_stays_short_for_a_subscriber_with_every_kind_of_row(claude):
    sessions = [claude.session(f"app{number}").turn(T - 3400 + number).with_mod() for number in range(10)]
    sessions[0].record("api-request-route", credential="login").turn(T)
    used = {"five_hour": 12, "seven_day": 96}
    limits = {window: {"used_percentage": used[window], "resets_at": T + 900} for window in used}
    os.utime(claude.write(f"state/statusline-data-{sessions[0].id}.json", {"rate_limits": limits}), (T, T))
    claude.config(sound="loud", reminder="often")
    claude.session("app", "old").turn(T - 20_000)
    claude.session("app", "closed").turn(T).record("cost-state")
    UserState(claude.paths).set_dismissed([sessions[1].id], T, dismissed=True)
    menu = frame(claude).menu(compact=True)
    assert len(labels(menu)) == 14
    assert labels(submenu(menu, "Weekly limit: 96%"))[0].startswith("5 h limit: 12%")
    assert "list prices" in labels(submenu(menu, "at risk"))[0]
    assert len(labels(submenu(menu, "Expired (1), Done (1), Closed (1)"))) == 6


def test_gnome_shows_every_length_of_an_absence_before_the_details(claude):
    claude.session().turn(T).with_mod()
    offers = submenu(frame(claude).menu(compact=True), "I’m away")[:4]
    assert [item.action.seconds for item in offers] == [1800, 3600, 7200, 14400]


def test_gnomes_rows_show_their_colour_and_what_a_click_on_a_folded_one_does(claude):
    claude.session("a", "finished").turn(T - 3400)
    claude.session("a", "open").turn(T)
    claude.session("a", "asks").turn(T, tool="Bash").registry(
        os.getpid(), "waiting", T + 1, waitingFor="permission prompt"
    )
    UserState(claude.paths).set_dismissed(["finished"], T, dismissed=True)
    menu = frame(claude).menu(compact=True)
    assert "🟣  59m  ·  asks  ·  needs approval  ·  $2.34" in labels(menu)
    assert "🟢  59m  ·  open  ·  $2.34" in labels(menu)
    _, done = submenu(two_levels_deep(menu), "Done (1)")
    assert (done.label, done.action) == ("2m  ·  finished  ·  $2.34  —  Bring it back", BringBack("finished"))


def test_muted_sessions_do_not_crowd_the_others_out(claude):
    bots = [claude.session("bots").turn(T - 600) for _ in range(20)]
    mine = claude.session("mine").turn(T)
    UserState(claude.paths).set_muted(bots[0].row(T).project, muted=True)
    assert f"session:{mine.id}" in [item.key for item in frame(claude).menu(compact=True)]


def test_a_project_that_is_muted_with_its_folder_says_that_a_click_unmutes_all_of_it(claude):
    project = claude.session("work/app").turn(T).row(T).project
    UserState(claude.paths).set_muted(Project(os.path.dirname(project.root), "work"), muted=True)
    assert "app — muted, click to unmute all of work" in labels(frame(claude).menu())


def test_the_icon_follows_the_soonest_unmuted_session(claude):
    assert frame(claude).icon.shape is IconKind.EMPTY
    soon, late = claude.session("soon").turn(T - 240, ttl=300), claude.session("late").turn(T)
    assert (frame(claude).icon[:2], frame(claude).label) == ((IconKind.SECONDS, 30), "0:30")
    UserState(claude.paths).set_muted(soon.row(T).project, muted=True)
    assert frame(claude).icon[:2] == (IconKind.GREEN, 59)
    assert frame(claude).tooltip == "late: 59 min left\n300k tokens ($2.34) at risk"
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


@pytest.mark.parametrize("size", [16, 22, 32])
@pytest.mark.parametrize("mark", Mark)
def test_a_mark_covers_no_part_of_the_unit(monkeypatch, mark, size):
    def ink_of_the_units():
        sure, doubtful = (draw.__wrapped__(IconSpec(IconKind.AMBER, 9, 8, doubt, mark), size) for doubt in (0, 1))
        return ImageChops.difference(sure, doubtful).tobytes()

    under_the_mark = ink_of_the_units()
    monkeypatch.setattr("tray_app.tray.icon._mark", lambda *_: None)
    assert any(under_the_mark) and under_the_mark == ink_of_the_units()


class Host:
    def __init__(self, claude, is_gnome=False):
        self.claude, self.clicks, self.signals = claude, [], []
        self.menu = DBusMenu(lambda name, *_: self.signals.append(name), self.clicks.append, time.monotonic)
        self.menu.is_gnome = is_gnome

    def rows(self, now=T + 30):
        self.menu.update(partial(frame(self.claude, now).menu, compact=self.menu.is_gnome), Change.HEIGHT)
        return [(row[0], row[1].get("label", "  ")[1]) for _, row in self.menu.GetLayout(0, 1, [])[1][2]]


def test_rows_tick_but_stand_still_while_the_menu_is_open(claude):
    claude.session("first").turn(T, ttl=300)
    host = Host(claude)
    before = host.rows()
    host.menu.AboutToShow(0)
    claude.session("a-newcomer").turn(T - 100, ttl=300)
    during = host.rows(T + 31)
    assert [row[0] for row in during] == [row[0] for row in before] and "4m29" in during[3][1]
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


def test_gnome_gets_new_ids_for_all_rows_when_one_comes_between_them(claude):
    claude.session("a").turn(T)
    host = Host(claude, is_gnome=True)
    before = dict(host.rows())
    assert dict(host.rows(T + 90)).keys() == before.keys()
    claude.session("b").turn(T)
    assert dict(host.rows()).keys().isdisjoint(before)


def test_a_session_that_moves_to_a_folded_list_is_still_shown_in_the_open_menu(claude):
    sessions = [claude.session().turn(T - 600 + number) for number in range(30)]
    host = Host(claude)
    assert any("49m" in label for _, label in host.rows())
    host.menu.AboutToShow(0)
    sessions[0].turn(T)
    assert any("59m" in label for _, label in host.rows())


def test_gnomes_open_menu_keeps_what_a_row_does_when_its_session_moves_to_another_level(claude):
    sessions = [claude.session("app", f"{number:02}").turn(T - 600 + number) for number in range(12)]
    host = Host(claude, is_gnome=True)
    host.rows()
    host.menu.Event(0, "opened", None, 0)
    before = host.menu.GetLayout(0, -1, ["enabled", "children-display"])
    sessions[0].turn(T)
    assert "🟢  59m" in (label := host.rows()[3][1]) and "Go to" not in label
    assert host.menu.GetLayout(0, -1, ["enabled", "children-display"]) == before


def test_gnomes_menu_is_not_taken_for_open_when_the_shell_asks_for_it_at_the_start(claude):
    host = Host(claude, is_gnome=True)
    host.rows()
    host.menu.AboutToShow(0)
    claude.session("newcomer").turn(T)
    assert "newcomer" in str(host.rows())


@pytest.mark.parametrize("is_gnome", [False, True])
def test_replies_move_no_rows_and_gnome_is_told_at_once_when_the_end_of_a_turn_does(claude, is_gnome):
    first, second = (claude.session("app", name).turn(T, tool="Bash") for name in "ab")
    views = [claude.view(T + 30)]
    first.result(T + 5).reply(T + 6, tool="Bash")
    views.append(claude.view(T + 30))
    second.result(T + 7).reply(T + 8)
    views.append(claude.view(T + 30))
    changes = list(map(change_between, [None, *views], views, strict=False))
    assert changes == [Change.HEIGHT, Change.CONTENT, Change.ORDER]

    host = Host(claude, is_gnome)
    for view, change in zip(views, changes, strict=True):
        host.signals.clear()
        host.menu.update(build_state(view, T + 30).menu, change)
    assert ("LayoutUpdated" in host.signals) == is_gnome


def test_gnomes_rows_keep_their_ids_when_a_turn_ends(claude):
    _, second = (claude.session("app", name).turn(T, tool="Bash") for name in "ab")
    host = Host(claude, is_gnome=True)
    before = dict(host.rows())
    second.result(T + 7).reply(T + 8)
    after = dict(host.rows())
    assert list(after) == list(before) and after != before


def test_a_menu_left_open_goes_on_ticking_on_a_host_that_reports_closing(claude):
    claude.session().turn(T, ttl=300)
    host, now = Host(claude), 0
    host.menu = DBusMenu(lambda name, *_: host.signals.append(name), host.clicks.append, lambda: now)
    host.rows()
    for kind in ("opened", "closed", "opened"):
        host.menu.Event(0, kind, None, 0)
    host.signals.clear()
    for now in (150, 151, 152):
        host.menu.update(frame(claude, T + now).menu, Change.TIME)
    assert host.signals == ["ItemsPropertiesUpdated"] * 3


def test_a_closed_menu_is_announced_after_a_quiet_spell_or_as_it_grows_and_is_current_when_it_opens(claude):
    session = claude.session().turn(T)
    host, now = Host(claude), 0
    host.menu = DBusMenu(lambda name, *_: host.signals.append(name), host.clicks.append, lambda: now)
    shown = None

    def is_announced():
        nonlocal shown
        host.signals.clear()
        state = frame(claude, T + now)
        host.menu.update(state.menu, change_between(shown, state.view))
        shown = state.view
        return bool(host.signals)

    assert is_announced()
    replies = []
    for now in (10, 12, 14, 16):
        session.turn(T + now - 1, 300_000 + now * 10_000)
        replies.append(is_announced())
    assert replies == [True, False, False, False]
    host.menu.AboutToShow(0)
    assert host.signals == ["ItemsPropertiesUpdated"]
    host.menu.closed()
    claude.session("another").turn(T)
    assert is_announced()


def test_the_tooltip_stands_still_while_every_session_works(claude):
    for _ in range(2):
        claude.session().turn(T, tool="Bash")
    assert frame(claude).tooltip == "warmtray: 2 sessions at work"
