"""Sends a message to push services through apprise, in a child process.

apprise takes 30 MB and a second to load, and a tray that runs for months should not keep that.
"""

import logging
import subprocess
import sys
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from tray_app.host.children import NO_WINDOW
from tray_app.notify.notifier import ChannelError
from tray_app.present.findings import Finding
from tray_app.present.messages import Message
from tray_app.present.wording import plural

_TIMEOUT_SECONDS = 30


class _Order(Struct):
    """What the child is to do. With no message, it only checks the URLs."""

    urls: Sequence[str]
    message: Message | None


def push(urls: Sequence[str], message: Message) -> None:
    _run_child(_Order(urls, message))


def diagnose_push(urls: Sequence[str]) -> Finding:
    try:
        _run_child(_Order(urls, message=None))
    except ChannelError as error:
        return Finding("Push", str(error), "Correct `push` in the config.")
    return Finding("Push", f"{plural(len(urls), 'URL')}; Test alert in the menu sends a message")


def _run_child(order: _Order) -> None:
    """URLs hold tokens, so they go by stdin, and a failure names them by position."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=msgspec.json.encode(order),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            creationflags=NO_WINDOW,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ChannelError(f"no answer in {_TIMEOUT_SECONDS} s") from None
    if done.returncode or done.stdout.strip():
        raise ChannelError(done.stdout.decode("ascii", "replace").strip() or "apprise stopped with an error")


def _send(index: int, url: str, message: Message | None) -> str | None:
    """Returns what went wrong, if anything did."""
    import apprise

    service = apprise.Apprise()
    if not service.add(url):
        return f"push[{index}] is not a URL that apprise knows"
    # Declared as text, so that apprise escapes it for services that read HTML.
    if message and not service.notify(title=message.title, body=message.body, body_format=apprise.NotifyFormat.TEXT):
        return f"push[{index}] did not accept the message"
    return None


def _main() -> None:
    from concurrent.futures import ThreadPoolExecutor

    logging.disable()
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=_Order)
    with ThreadPoolExecutor() as pool:
        sendings = [pool.submit(_send, index, url, order.message) for index, url in enumerate(order.urls)]
    failures = [sending.result() for sending in sendings]
    print("; ".join(failure for failure in failures if failure))


if __name__ == "__main__":
    _main()
