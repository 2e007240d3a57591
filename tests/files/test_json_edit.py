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
    assert edited(before, {"a": True, "b": 2}) == b'{\n  "a": true,\n\n  "b" : 2\n}\n'
    assert edited(before, {}) == b"{}\n"
