import json

import pytest

from tray_app.files.json_edit import edited


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{\r\n\t"a": [1.50, "\\u00e9é"]\r\n}', '{\r\n\t"a": [1.50, "\\u00e9é"],\r\n\t"b": [\r\n\t\t"ü"\r\n\t]\r\n}'),
        ('\ufeff{"a":"}\\","}\n', '\ufeff{"a":"}\\",","b": ["ü"]}\n'),
        ("{}", '{\n  "b": [\n    "ü"\n  ]\n}'),
    ],
)
def test_an_edit_keeps_every_other_byte(before, after):
    assert edited(before.encode(), json.loads(before.encode()) | {"b": ["ü"]}).decode() == after


def test_a_changed_member_keeps_its_place_and_a_removed_one_leaves_no_comma():
    before = b'{\n  "a" : 1,\n\n  "b" : 2,\n  "c" : 3\n}\n'
    assert edited(before, {"a": True, "b": 2}) == b'{\n  "a" : true,\n\n  "b" : 2\n}\n'
    assert edited(before, {}) == b"{}\n"


@pytest.mark.parametrize(
    "before",
    [
        '{\n  "a": {"x": [ 1.50 , {"y":"\\u00e9"} ]},\n  "z": 1\n}',
        '{\r\n\t"a": {\r\n\t\t"x": [\r\n\t\t\t[1e3]\r\n\t\t]\r\n\t}\r\n}\r\n',
        '{ "a": 0\n, "a": { "x": [1]\n     , "w": 2 }\n}',
    ],
    ids=["mixed", "tabs and CRLF", "a key twice, commas first"],
)
def test_adding_at_any_depth_and_taking_out_again_gives_the_same_bytes(before):
    values = json.loads(before)
    more = values | {"a": values["a"] | {"x": [*values["a"]["x"], {"new": [1]}], "new": {}}, "new": 1}
    after = edited(before.encode(), more)
    assert json.loads(after) == more
    assert edited(after, values).decode() == before
