"""The loopback proxy: relays requests and replies unchanged, and shows a copy to an observer."""

import secrets
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from tray_app.proxy.replies import ReplyReader
from tray_app.proxy.upstream import MAX_HEADER_BYTES, Upload, Upstream, end_to_end

_MOST_KEPT_BYTES = 32 * 2**20  # the API's own limit for a request


@dataclass(eq=False, repr=False)  # a repr would show the key and the conversation
class Exchange:
    path: str  # with its query
    headers: Mapping[str, str]
    body: bytes  # empty until the exchange ends, and if it is too large to keep
    started_at: float = field(default_factory=time.time)
    status: int | None = None
    reply: ReplyReader | None = None


class Relay:
    def __init__(
        self, upstream: Upstream, began: Callable[[Exchange], None], ended: Callable[[Exchange], None]
    ) -> None:
        self._upstream, self._began, self._ended = upstream, began, ended
        # Any local user can reach the port; the path is what keeps them out.
        self._prefix = "/" + secrets.token_urlsafe(24)
        self._runner = web.ServerRunner(
            web.Server(
                self._handle,
                handler_cancellation=True,
                auto_decompress=False,
                access_log=None,
                max_field_size=MAX_HEADER_BYTES,
            ),
            shutdown_timeout=0.2,
        )

    async def start(self) -> str:
        """Returns the base URL."""
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}{self._prefix}"

    async def stop(self) -> None:
        await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        prefix, path = request.raw_path[: len(self._prefix)], request.raw_path[len(self._prefix) :]
        if not secrets.compare_digest(prefix.encode("utf-8", "replace"), self._prefix.encode()) or path[:1] not in "/?":
            return web.Response(status=404)
        if request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        exchange, chunks = Exchange(path, request.headers, b""), list[bytes]()

        async def body() -> AsyncIterator[bytes]:
            """It goes on as it arrives. Our copy is put together once the reply has gone out."""
            async for chunk in request.content.iter_any():
                if request.content.total_bytes <= _MOST_KEPT_BYTES:
                    chunks.append(chunk)
                yield chunk

        self._began(exchange)
        try:
            return await self._forward(request, exchange, body() if request.body_exists else b"")
        finally:
            if request.content.total_bytes <= _MOST_KEPT_BYTES:
                exchange.body = b"".join(chunks)
            chunks.clear()
            self._ended(exchange)

    async def _forward(self, request: web.BaseRequest, exchange: Exchange, body: Upload) -> web.StreamResponse:
        try:
            answer = await self._upstream.send(request.method, exchange.path, exchange.headers, body)
        except (aiohttp.ClientError, OSError) as error:
            return _bad_gateway(f"cannot reach the API ({type(error).__name__})")
        async with answer:
            exchange.status, exchange.reply = answer.status, ReplyReader(answer.headers)
            response = web.StreamResponse(
                status=answer.status, reason=answer.reason, headers=end_to_end(answer.headers)
            )
            try:
                await response.prepare(request)
                async for chunk in answer.content.iter_any():
                    await response.write(chunk)
                    exchange.reply.feed(chunk)
            except (aiohttp.ClientError, OSError):
                # A reply that was cut short has to look cut short, so that the client retries.
                if request.transport:
                    with suppress(OSError):
                        request.transport.close()
            exchange.reply.finish()
            return response


def _bad_gateway(message: str) -> web.Response:
    error = {"type": "api_error", "message": f"warmtray proxy: {message}"}
    return web.json_response({"type": "error", "error": error}, status=502)
