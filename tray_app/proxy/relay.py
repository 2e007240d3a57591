"""The loopback proxy: relays requests and replies unchanged, and reports a copy of each."""

import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus

import aiohttp
from aiohttp import web

from tray_app.proxy.replies import ReplyReader
from tray_app.proxy.route import LOOPBACK
from tray_app.proxy.upstream import MAX_HEADER_BYTES, Upload, Upstream, end_to_end

_MOST_KEPT_BYTES = 32 * 2**20  # the API's own limit for a request
_SECRET_BYTES = 24
_SHUTDOWN_SECONDS = 0.2


@dataclass(eq=False, repr=False)  # a repr would show the key and the conversation
class Exchange:
    """One request, and as much of its reply as has come."""

    path: str  # with its query
    headers: Mapping[str, str]
    body: bytes  # empty until the exchange ends, and if it is too large to keep
    started_at: float = field(default_factory=time.time)
    status: int | None = None
    reply: ReplyReader | None = None


class _UploadCopy:
    """Passes a request's body on as it arrives, and keeps a copy unless it is too large."""

    def __init__(self, content: aiohttp.StreamReader) -> None:
        self._content = content
        self._chunks: list[bytes] = []

    async def stream(self) -> AsyncIterator[bytes]:
        async for chunk in self._content.iter_any():
            if self._fits():
                self._chunks.append(chunk)
            yield chunk

    def take(self) -> bytes:
        """Hands over the copy, and keeps none of it."""
        body = b"".join(self._chunks) if self._fits() else b""
        self._chunks.clear()
        return body

    def _fits(self) -> bool:
        return self._content.total_bytes <= _MOST_KEPT_BYTES


class Relay:
    """The HTTP server that the client talks to. It calls `began` and `ended` for each exchange."""

    def __init__(
        self, upstream: Upstream, *, began: Callable[[Exchange], None], ended: Callable[[Exchange], None]
    ) -> None:
        self._upstream = upstream
        self._began = began
        self._ended = ended
        # Any local user can reach the port; the path is what keeps them out.
        self._secret_prefix = "/" + secrets.token_urlsafe(_SECRET_BYTES)
        server = web.Server(
            self._handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            max_field_size=MAX_HEADER_BYTES,
        )
        self._runner = web.ServerRunner(server, shutdown_timeout=_SHUTDOWN_SECONDS)

    async def start(self) -> str:
        """Listens on a free port, and returns the base URL."""
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, port=0).start()
        _host, port = self._runner.addresses[0]
        return f"http://{LOOPBACK}:{port}{self._secret_prefix}"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path = self._path_after_secret(request.raw_path)
        if path is None:
            return web.Response(status=HTTPStatus.NOT_FOUND)
        if request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")

        exchange = Exchange(path, request.headers, body=b"")
        upload = _UploadCopy(request.content)
        self._began(exchange)
        try:
            return await self._forward(request, exchange, upload.stream() if request.body_exists else b"")
        finally:
            exchange.body = upload.take()  # only now, so that putting it together does not delay the reply
            self._ended(exchange)

    def _path_after_secret(self, raw_path: str) -> str | None:
        """None for a request that does not know the secret."""
        length = len(self._secret_prefix)
        given = raw_path[:length].encode("utf-8", "replace")
        if not secrets.compare_digest(given, self._secret_prefix.encode()):
            return None
        path = raw_path[length:]
        if path and not path.startswith(("/", "?")):
            return None  # added to the upstream's URL, it would change the host
        return path

    async def _forward(self, request: web.BaseRequest, exchange: Exchange, body: Upload) -> web.StreamResponse:
        try:
            answer = await self._upstream.send(request.method, exchange.path, exchange.headers, body)
        except (aiohttp.ClientError, OSError) as error:
            return _bad_gateway(f"cannot reach the API ({type(error).__name__})")
        async with answer:
            exchange.status = answer.status
            exchange.reply = ReplyReader(answer.headers)
            return await _pass_back(request, answer, exchange.reply)


async def _pass_back(
    request: web.BaseRequest, answer: aiohttp.ClientResponse, reader: ReplyReader
) -> web.StreamResponse:
    """Streams the API's answer to the client, and shows each piece to `reader` once it has gone out."""
    response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers))
    try:
        await response.prepare(request)
        async for chunk in answer.content.iter_any():
            await response.write(chunk)
            reader.feed(chunk)
    except aiohttp.ClientError, OSError:
        # A reply that was cut short has to look cut short, so that the client retries.
        if request.transport:
            with suppress(OSError):
                request.transport.close()
    reader.finish()
    return response


def _bad_gateway(message: str) -> web.Response:
    error = {"type": "api_error", "message": f"warmtray proxy: {message}"}
    return web.json_response({"type": "error", "error": error}, status=HTTPStatus.BAD_GATEWAY)
