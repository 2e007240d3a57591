import json
import os

import pytest

from tests.support.tools import posix_only, run, warmtray
from tray_app.core.settings import AlertRule, PriceOverride, Settings
from tray_app.core.stops import StopReason
from tray_app.files.jsonfile import FileProblem
from tray_app.storage.config import Config


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'{"cold_ttl": "long"}', "cold_ttl"),
        (b'{"alerts": "loud"}', "alerts"),
        (b'{"alerts": [{"type": "bell"}]}', "`at`"),
        (b'{"alerts": [{"at": 5}, {"at": "soon"}]}', "alerts[1].at"),
        (b'{"alerts": [{"at": 5, "type": "horn"}]}', 'alerts[0].type: expected one of "bell", "sound", "countdown"'),
        (b'{"alerts": [{"at": 5, "ttl": "2h"}]}', 'alerts[0].ttl: expected one of 300, 3600, "5m", "1h"'),
        (b'{"sound": "off"}', "sound: expected true or false"),
        (b'{"push": "tgram://1"}', "push: expected a list in [ ]"),
        (b'{"cold_send": false}', 'cold_send: expected one of "off", "note", "confirm"'),
        (b'{"cold_ttl": NaN}', "cold_ttl: expected a number >= 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_is_named_and_the_good_keys_apply(claude, content, named):
    config = Config(str(claude.write("cache-countdown.json", b'{"hold_max_pings": 2, ' + content[1:])))
    (problem,) = config.problems
    assert named in problem
    assert config.settings.hold_max_pings == 2
    assert not config.is_applied


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'{\n"sound": false\n"reminder": true}', "line 3"),
        (b"[]", "object"),
        ('{"_note": "é"}'.encode("cp1252"), "UTF-8"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_is_named_and_the_last_good_settings_stay(claude, content, named):
    config = Config(str(claude.config(cold_ttl=5)))
    claude.write("cache-countdown.json", content)
    config.reload()
    assert config.settings.cold_ttl == 5
    assert named in config.problems[0]
    assert not config.is_applied


def test_a_bad_key_keeps_its_last_good_value_or_else_its_default(claude):
    path = str(claude.config(cold_ttl=5, sound=False, push=["ntfy://a"], prices={"claude-opus-4-8": {"read": 9}}))
    running = Config(path)
    claude.config(cold_ttl="long", reminder=False, push=[1], prices={"claude-opus-4-8": {"read": "dear"}})
    running.reload()
    kept = {"cold_ttl": 5, "push": ("ntfy://a",), "prices": {"claude-opus-4-8": PriceOverride(read=9)}}
    assert running.settings == Settings(reminder=False, **kept)
    assert Config(path).settings == Settings(reminder=False)
    claude.config(cold_ttl=7)
    running.reload()
    assert (running.settings, running.problems, running.is_applied) == (Settings(cold_ttl=7), [], True)


def test_the_good_entries_of_a_list_or_map_apply_and_each_bad_one_is_named(claude):
    path = claude.config(
        alerts=[{"at": "soon"}, None, {"at": 30, "lable": "x"}],
        wake_prefixes=["", "[bot]"],
        prices={"claude-opus-4-8": {"read": 9}, "house": {"read": -1}},
    )
    config = Config(str(path))
    prices = {"claude-opus-4-8": PriceOverride(read=9)}
    assert config.settings == Settings(alerts=(AlertRule(30),), wake_prefixes=("[bot]",), prices=prices)
    places = ["alerts[0].at:", "alerts[1]:", "wake_prefixes[0]:", "prices.house.read:", "alerts[2].lable is not"]
    for place, problem in zip(places, config.problems, strict=True):
        assert place in problem


def test_confirm_holds_a_prompt_beside_a_bad_key(claude):
    claude.config(cold_ttl="long", cold_send="confirm")
    payload = claude.expiring(-3600).payload("UserPromptSubmit", prompt="hi")
    answer = run("warmtray-hook", stdin=payload, env={"CLAUDE_CODE_ENTRYPOINT": "cli"}).stdout
    assert json.loads(answer)["decision"] == "block"


def test_a_bad_key_stops_all_pings(claude):
    claude.config(sound="off")
    assert claude.engine(0).stored(0).obstacle is StopReason.CONFIG


def test_comments_nulls_a_bom_and_quoted_numbers_are_fine(claude):
    values = {"_comment": 1, "cold_ttl": "90", "push": None, "alerts": [{"_why": "", "at": "stop", "label": None}]}
    config = Config(str(claude.write("cache-countdown.json", json.dumps(values).encode("utf-8-sig"))))
    assert (config.problems, config.settings.cold_ttl, config.settings.alerts[0].at) == ([], 90, "stop")


def test_a_misspelt_key_and_a_missing_sound_are_pointed_out(claude):
    problems = Config(str(claude.config(remider=False, alerts=[{"at": 5, "sound": "gone.wav"}]))).problems
    assert "did you mean reminder?" in problems[0]
    assert "alerts[0].sound" in problems[1]


def test_an_alert_that_can_never_fire_is_pointed_out(claude):
    rules = [{"at": 0}, {"at": 600}, {"at": 600, "ttl": "5m"}, {"at": 600, "ttl": 3600}, {"at": 4000}]
    assert [problem[8:17] for problem in Config(str(claude.config(alerts=rules))).problems] == [
        "alerts[0]",
        "alerts[2]",
        "alerts[4]",
    ]


def test_a_starting_config_means_the_defaults_and_never_overwrites(claude):
    config = Config(claude.paths.config)
    defaults = config.settings
    assert config.create()
    config.reload()
    assert (config.settings, config.problems, config.create()) == (defaults, [], False)


def test_a_broken_config_is_never_written_over(claude):
    path = claude.write("cache-countdown.json", b"{oops")
    with pytest.raises(FileProblem):
        Config(str(path)).set(sound=False)
    assert path.read_bytes() == b"{oops"


@posix_only
def test_a_config_that_we_write_is_private(claude):
    path = claude.config(push=["tgram://1:a/2"])
    Config(str(path)).set(sound=False)
    assert os.stat(path).st_mode & 0o777 == 0o600


@pytest.mark.parametrize("odd", ["a\0b", "a\ud800b"], ids=["nul", "half a surrogate pair"])
@pytest.mark.parametrize("key", ["claude_dirs", "wake_prefixes"])
def test_a_character_that_cannot_be_used_gets_a_message_and_stops_no_command(claude, key, odd):
    claude.expiring(2000)
    claude.config(**{key: [odd]})
    for command in ("status", "report"):
        assert f"Config not applied for {key}[0]: it holds" in warmtray(command).stderr


def test_choosing_alerts_in_the_menu_keeps_the_users_own_list_as_a_comment(claude):
    path = claude.config(alerts=[{"at": "waiting", "type": "bell"}])
    assert [rule.at for rule in Config(str(path)).settings.alerts] == ["waiting"]
    Config(str(path)).set(alerts="escalating")
    assert json.loads(path.read_text()) == {"alerts": "escalating", "_alerts": [{"at": "waiting", "type": "bell"}]}


def test_the_first_change_of_a_setting_leaves_a_config_to_learn_from(claude):
    Config(claude.paths.config).set(cold_send="confirm")
    config = Config(claude.paths.config)
    assert (config.settings, config.problems) == (Settings(cold_send="confirm"), [])
    assert {"alerts", "push", "sound"} < json.loads((claude.path / "cache-countdown.json").read_text()).keys()


def test_a_misspelt_choice_of_alerts_is_told_the_choices(claude):
    (problem,) = Config(str(claude.config(alerts="loud"))).problems
    assert problem.endswith('expected one of "quiet", "escalating", or a list in [ ]')


def test_changing_a_setting_keeps_a_hard_link_and_respects_a_read_only_file(claude, home):
    path = claude.config(sound=True)
    os.link(path, home / "dotfiles.json")
    Config(str(path)).set(sound=False)
    assert json.loads((home / "dotfiles.json").read_text()) == {"sound": False}
    path.chmod(0o444)
    with pytest.raises(FileProblem, match="read-only"):
        Config(str(path)).set(sound=True)
