"""Which lines the audit does not decode."""

import pytest

from tray_app.audit.skim import skim
from tray_app.claude.lines import Lines

T = 1_790_000_000


@pytest.mark.parametrize(
    "body, is_needed",
    [
        ({"type": "hook_progress", "hookEvent": "PostToolUse", "hookName": "PostToolUse:Read"}, False),
        ({"type": "hook_progress", "hookEvent": "SessionStart", "hookName": "SessionStart:resume"}, True),
        ({"type": "task_reminder", "content": []}, False),
        ({"type": "goal_status", "content": []}, True),
    ],
)
def test_a_note_is_left_out_unless_the_parser_reads_it(claude, body, is_needed):
    line = claude.session().record("progress", T, data=body).path.read_bytes()
    assert list(skim([Lines(0, [line])])) == ([line] if is_needed else [])


def test_a_prompt_that_quotes_a_note_is_kept(claude):
    line = claude.session().prompt(T, '{"type":"task_reminder","content":[]}').path.read_bytes()
    assert list(skim([Lines(0, [line])])) == [line]


def test_it_does_not_matter_where_a_batch_ends(claude):
    session = claude.session().prompt(T)
    for number in range(3):
        session.reply(T + number, id=f"msg_{number}").reply(T + number + 0.5, id=f"msg_{number}")
    lines = session.result(T + 9).path.read_bytes().splitlines(keepends=True)
    one_by_one = [Lines(sum(map(len, lines[:position])), [line]) for position, line in enumerate(lines)]
    assert list(skim(one_by_one)) == list(skim([Lines(0, lines)]))
