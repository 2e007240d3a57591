"""The manual's links, and its lists of commands and keys."""

import re

import pytest
from msgspec.structs import fields

from tests.support.tools import ROOT, warmtray
from tray_app.core.settings import Settings

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_every_config_key_is_described():
    page = text_of(ROOT / "docs" / "config.md")
    assert [field.name for field in fields(Settings) if f"| `{field.name}` |" not in page] == []


def test_every_command_is_described():
    page = text_of(ROOT / "docs" / "commands.md")
    commands = re.findall(r"^  (\w+)  ", warmtray("--help").stdout, re.MULTILINE)
    assert commands and [name for name in commands if f"`{name}" not in page] == []
