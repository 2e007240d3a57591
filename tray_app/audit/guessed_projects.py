"""Corrects the projects that the Mac app had to guess, when a report is run from a terminal, which may look."""

import os

from tray_app.audit.record import Record
from tray_app.host.git_roots import find_project
from tray_app.host.mac_app import is_app


def settle_guessed_projects(record: Record) -> None:
    if is_app():
        return
    for owner in record.sessions_with_a_guessed_project():
        facts = record.session(owner)
        if facts and facts.cwd and os.path.isdir(facts.cwd):
            facts.project = find_project(facts.cwd)
            record.put_session(owner, facts)
