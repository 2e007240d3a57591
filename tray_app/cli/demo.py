"""`warmtray demo`: the tray on made-up sessions."""

import os
import tempfile
import time

import click

from tray_app.cli.demo_sessions import DEMO, write_sample
from tray_app.storage.paths import Paths
lazy from tray_app.runtime.run_tray import run_tray


@click.command()
def demo() -> None:
    """Run the tray on made-up sessions in a temporary folder."""
    with tempfile.TemporaryDirectory(prefix="warmtray-demo-", ignore_cleanup_errors=True) as folder:
        for sample in DEMO:
            write_sample(folder, sample, time.time())
        click.echo("Showing made-up sessions. A warning is due in a few seconds, and a click on it comes back here.")
        click.echo("Nothing is sent or spent. Quit from the menu or with Ctrl+C.")
        os.environ["WARMTRAY_HOME"] = os.path.join(folder, "warmtray")
        run_tray(Paths.find([folder]))
