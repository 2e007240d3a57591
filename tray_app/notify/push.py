"""Sends a message to push services through apprise, in a child process.

apprise takes 30 MB and a second to load, and a tray that runs for months should not keep that.
"""

import json
import logging
import subprocess
import sys
from collections.abc import Sequence

from tray_app.host.children import NO_WINDOW
from tray_app.notify.notifier import ChannelError
from tray_app.present.messages import Message

_TIMEOUT_SECONDS = 30


def push(urls: Sequence[str], message: Message | None) -> None:
    """With no message, only checks the URLs. They hold tokens, so they go by stdin and are named by position."""
    request = json.dumps({"urls": urls, "text": message and [message.title, message.body]})
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=request.encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            creationflags=NO_WINDOW,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ChannelError(f"no answer in {_TIMEOUT_SECONDS} s") from None
    if done.returncode or done.stdout.strip():
        raise ChannelError(done.stdout.decode("ascii", "replace").strip() or "apprise stopped with an error")


def _send(index: int, url: str, text: list[str] | None) -> str | None:
    import apprise

    service = apprise.Apprise()
    if not service.add(url):
        return f"push[{index}] is not a URL that apprise knows"
    # Declared as text, so that apprise escapes it for services that read HTML.
    if text and not service.notify(title=text[0], body=text[1], body_format=apprise.NotifyFormat.TEXT):
        return f"push[{index}] did not accept the message"
    return None


def _main() -> None:
    from concurrent.futures import ThreadPoolExecutor

    logging.disable()
    request = json.loads(sys.stdin.buffer.read())
    with ThreadPoolExecutor() as pool:
        failures = pool.map(lambda item: _send(item[0], item[1], request["text"]), enumerate(request["urls"]))
        print("; ".join(filter(None, failures)))


if __name__ == "__main__":
    _main()
