"""Sends a message to push services through apprise, in a child process.

apprise takes 30 MB and a second to load, and a tray that runs for months should not keep that.
"""

import logging
import subprocess
import sys
from collections.abc import Sequence
lazy from concurrent.futures import ThreadPoolExecutor

import msgspec
from msgspec import Struct
lazy import apprise

from tray_app.host.children import NO_WINDOW, module_command
from tray_app.notify.notifier import ChannelError
from tray_app.present.findings import Finding
from tray_app.present.messages import Message
from tray_app.present.wording import plural

_TIMEOUT_SECONDS = 30


class _Order(Struct):
    """What the child is to do."""

    urls: dict[int, str]  # by their position in the config
    message: Message | None


class _Failure(Struct):
    """What went wrong with one URL."""

    index: int  # URLs hold tokens, so a failure names one by its position
    may_pass: bool

    @property
    def text(self) -> str:
        what = "did not accept the message" if self.may_pass else "is not a URL that apprise knows"
        return f"push[{self.index}] {what}"


def push(urls: Sequence[str], message: Message | None, settled: set[str] | None = None) -> None:
    """With no message, it only checks the URLs.

    It leaves out those in `settled`, and adds to that each one that has taken the message or never can.
    """
    settled = set() if settled is None else settled
    to_try = {index: url for index, url in enumerate(urls) if url not in settled}
    failures = _run_child(_Order(to_try, message))
    to_try_again = {failure.index for failure in failures if failure.may_pass}
    settled.update(url for index, url in to_try.items() if index not in to_try_again)
    if failures:
        raise ChannelError("; ".join(failure.text for failure in failures))


def diagnose_push(urls: Sequence[str]) -> Finding:
    try:
        push(urls, message=None)
    except ChannelError as error:
        return Finding("Push", str(error), "Correct `push` in the config.")
    return Finding("Push", f"{plural(len(urls), 'URL')}; Test alert in the menu sends a message")


def _run_child(order: _Order) -> list[_Failure]:
    """URLs hold tokens, so they go by stdin."""
    try:
        done = subprocess.run(
            module_command(__name__),
            input=msgspec.json.encode(order),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            creationflags=NO_WINDOW,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ChannelError(f"no answer in {_TIMEOUT_SECONDS} s") from None
    if done.returncode:
        raise ChannelError("apprise stopped with an error")
    return msgspec.json.decode(done.stdout, type=list[_Failure])


def _send(index: int, url: str, message: Message | None) -> _Failure | None:
    service = apprise.Apprise()
    if not service.add(url):
        return _Failure(index, may_pass=False)
    # Declared as text, so that apprise escapes it for services that read HTML.
    if message and not service.notify(title=message.title, body=message.body, body_format=apprise.NotifyFormat.TEXT):
        return _Failure(index, may_pass=True)
    return None


def _main() -> None:
    logging.disable()
    order = msgspec.json.decode(sys.stdin.buffer.read(), type=_Order)
    with ThreadPoolExecutor() as pool:
        sendings = [pool.submit(_send, index, url, order.message) for index, url in order.urls.items()]
    failures = [sending.result() for sending in sendings]
    sys.stdout.buffer.write(msgspec.json.encode([failure for failure in failures if failure]))


if __name__ == "__main__":
    _main()
