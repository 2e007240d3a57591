import json
import os
import sys
import time

import pytest

from tests.support.servers import Server
from tests.support.tools import linux_only, posix_only, script, until, warmtray
from tray_app.core.settings import AlertRule
from tray_app.notify.choose import system_notifier
from tray_app.notify.macos import ScriptNotifier
from tray_app.notify.notifier import ChannelError, Notification
from tray_app.notify.push import push
from tray_app.notify.sound import SystemSpeaker
from tray_app.present.messages import Message
from tray_app.present.widths import cut_utf16
from tray_app.runtime.worker import Worker

TOKEN = "123456789:SECRET_made_up_token"


@pytest.fixture
def programs(home, monkeypatch):
    """Makes stand-in programs the only ones on the PATH, and gives their calls."""
    log = home / "calls"
    monkeypatch.setenv("PATH", str(home / "bin"))

    def install(**codes):
        for name, code in codes.items():
            record = f"print(json.dumps([{name!r}, *sys.argv[1:]]), file=open({str(log)!r}, 'a'))"
            script(home / "bin" / name.replace("_", "-"), f"import json, sys; {record}; sys.exit({code})")
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return install


@posix_only
def test_the_first_player_that_works_is_used_and_aplay_gets_only_wav(programs, home):
    calls = programs(pw_play=1, aplay=0, mpg123=0)
    (song := home / "-song.mp3").write_bytes(b"x")
    SystemSpeaker().play(AlertRule(0, "bell", 3))
    SystemSpeaker().play(AlertRule(0, "sound", sound=str(song)))
    assert [call[0] for call in calls()] == ["pw_play", "aplay", "pw_play", "mpg123"]


@linux_only
def test_plyer_is_the_last_resort_where_there_is_no_session_bus(programs, monkeypatch):
    calls = programs(notify_send=0)
    monkeypatch.setenv("DISPLAY", ":none")
    system_notifier(print).show(Notification(Message("-app: soon", "body"), 10, key=1))
    assert {"app: soon", "body"} <= set(calls()[0])


@posix_only
def test_macos_gets_the_text_as_arguments(programs):
    calls = programs(osascript=0)
    ScriptNotifier().show(Notification(Message('-e" & (do shell script "x")', "b\\"), 10, key=1))
    assert calls()[0][-3:] == ["--", '-e" & (do shell script "x")', "b\\"]


def test_text_is_cut_to_windows_limits_without_splitting_a_character():
    assert cut_utf16("😀" * 65, 127) == "😀" * 63 + "…"


def test_a_failed_channel_is_reported_without_quoting_a_library_and_recovers():
    def fail():
        raise ValueError(TOKEN)

    worker = Worker("Push", lambda: None)
    worker.submit(fail, 5)
    assert until(lambda: worker.problem) == "Push failed: ValueError"
    worker.submit(time.time, 5)
    until(lambda: worker.problem is None)


def test_telegram_gets_its_own_request_shape_with_text_kept_as_text(home, monkeypatch):
    with Server() as server:
        # The service's address is fixed in apprise, so the child process is pointed at the mock as it starts.
        (home / "sitecustomize.py").write_text(
            f"from apprise.plugins.telegram import NotifyTelegram as T; T.notify_url = '{server.url}/bot'"
        )
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(home), *sys.path]))
        monkeypatch.setenv("HTTPS_PROXY", server.url)
        push([f"tgram://{TOKEN}/42"], Message("<b>R&D</b>: soon", "300k tokens"))
    (request,) = server.requests
    body = json.loads(request.data)
    assert (request.path, body["chat_id"]) == (f"/bot{TOKEN}/sendMessage", 42)
    assert "&lt;b&gt;R&amp;D" in body["text"] and "300k" in body["text"]


def test_a_dead_or_mistyped_service_is_named_by_position_and_the_others_still_get_it(claude):
    with Server() as good, Server() as bad:
        bad.answer = lambda _, handler: handler.send(500, {})
        urls = [f"nothing://{TOKEN}", *(server.url.replace("http", "json") + "/SECRET" for server in (bad, good))]
        with pytest.raises(ChannelError) as failure:
            push(urls, Message("title", "body"))
    assert str(failure.value) == "push[0] is not a URL that apprise knows; push[1] did not accept the message"
    assert json.loads(good.requests[0].data)["message"] == "body"
    claude.config(push=urls)
    diagnosis = warmtray("doctor", code=None).stdout
    assert "push[0] is not a URL" in diagnosis and "SECRET" not in diagnosis
