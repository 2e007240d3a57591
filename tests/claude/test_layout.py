"""Where Claude Code's files are."""

import pytest

from tray_app.claude import layout


def test_every_transcript_and_file_of_calls_is_found_at_any_depth(claude):
    names = ["a.jsonl", "a/subagents/workflows/w/agent-b.jsonl", "a/subagents/model-calls/calls.jsonl.record"]
    wanted = {str(claude.write(f"projects/p/{name}", {})) for name in names}
    claude.write("projects/p/a/tool-results/c.json", {})
    claude.write("history.jsonl", {})
    assert set(layout.all_transcript_files(str(claude.path))) == wanted


def test_a_transcript_is_found_by_its_session_in_any_project(claude):
    claude.write("projects/p/a.jsonl", {})
    path = claude.write("projects/q/b.jsonl", {})
    assert layout.find_transcript(str(claude.path), "b") == str(path)
    assert layout.find_transcript(str(claude.path), "c") is None


@pytest.mark.parametrize(
    ("name", "is_agent", "parent"),
    [
        ("p/a.jsonl", False, None),
        ("subagents/a.jsonl", False, None),
        ("p/agent-b.jsonl", True, None),
        ("p/a/subagents/workflows/w/journal.jsonl", True, "a"),
    ],
)
def test_a_sub_agents_file_is_known_by_its_name_or_its_folder(claude, name, is_agent, parent):
    path = str(claude.path / "projects" / name)
    assert layout.is_agent_file(path) == is_agent
    assert layout.parent_session_id(path) == parent
