"""The loopback proxy: relays requests and replies unchanged, and shows a copy to an observer."""

import secrets
import ssl
import sys
import time
import urllib.request
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import aiohttp
import certifi
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from tray_app.warming.replies import ReplyReader

MAX_BODY_BYTES = 256 * 2**20
_PER_HOP = frozenset(
    (
        "connection",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
        "host",
    )
) | {"expect"}


@dataclass(eq=False, repr=False)  # a repr would show the key and the conversation
class Exchange:
    path: str  # with its query
    headers: Mapping[str, str]
    body: bytes
    started_at: float = field(default_factory=time.time)
    status: int | None = None
    reply: ReplyReader | None = None


class Upstream:
    """Real requests and warms take the same route."""

    def __init__(self, base_url: str, environment: Mapping[str, str]) -> None:
        """`environment` is the client's, whose network settings we have to apply in its place."""
        self._url = url = URL(base_url)
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("ANTHROPIC_BASE_URL is not an http or https URL")
        # Not aiohttp's trust_env, which would also add credentials from ~/.netrc.
        proxies = {kind: proxy_setting(environment, kind) for kind in ("http", "https", "no")}
        bypass = urllib.request.proxy_bypass_environment(url.host_port_subcomponent, proxies)  # type: ignore[attr-defined]
        is_local = url.host in ("127.0.0.1", "localhost", "::1")
        proxy = None if bypass else proxies[url.scheme] or (None if is_local else proxies["https"] or proxies["http"])
        self._proxy = proxy and (proxy if "://" in proxy else f"http://{proxy}")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_tls(environment)),
            auto_decompress=False,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(sock_connect=30),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def send(self, method: str, path: str, headers: Mapping[str, str], body: bytes) -> aiohttp.ClientResponse:
        url = URL(str(self._url).rstrip("/") + path, encoded=True)
        data = aiohttp.BytesPayload(body) if body else None
        return await self._session.request(
            method, url, headers=end_to_end(headers), data=data, proxy=self._proxy, allow_redirects=False
        )

    async def close(self) -> None:
        await self._session.close()


class Relay:
    def __init__(
        self, upstream: Upstream, began: Callable[[Exchange], None], ended: Callable[[Exchange], None]
    ) -> None:
        self._upstream, self._began, self._ended = upstream, began, ended
        # Any local user can reach the port; the path is what keeps them out.
        self._prefix = "/" + secrets.token_urlsafe(24)
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True, auto_decompress=False, access_log=None),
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
        chunks, size = [], 0
        async for chunk in request.content.iter_any():
            chunks.append(chunk)
            if (size := size + len(chunk)) > MAX_BODY_BYTES:
                return _error(413, f"the request is over {MAX_BODY_BYTES >> 20} MiB")
        exchange = Exchange(path, request.headers, b"".join(chunks))
        del chunks
        self._began(exchange)
        try:
            return await self._forward(request, exchange)
        finally:
            self._ended(exchange)

    async def _forward(self, request: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        try:
            answer = await self._upstream.send(request.method, exchange.path, exchange.headers, exchange.body)
        except (aiohttp.ClientError, OSError) as error:
            return _error(502, f"cannot reach the API ({type(error).__name__})")
        async with answer:
            exchange.status, exchange.reply = answer.status, reader_for(answer)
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


def proxy_setting(environment: Mapping[str, str], kind: str) -> str:
    value = environment.get(f"{kind}_proxy") or environment.get(f"{kind.upper()}_PROXY", "")
    return ",".join(value.split())  # the client also takes a list with spaces


def _tls(environment: Mapping[str, str]) -> ssl.SSLContext | bool:
    extra, certificate = environment.get("NODE_EXTRA_CA_CERTS"), environment.get("CLAUDE_CODE_CLIENT_CERT")
    # python.org's macOS build finds no roots of its own.
    if not (extra or certificate or sys.platform == "darwin"):
        return True
    context = ssl.create_default_context()
    for roots in filter(None, (certifi.where(), extra)):
        context.load_verify_locations(roots)
    if certificate:
        passphrase = environment.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "")
        context.load_cert_chain(certificate, environment.get("CLAUDE_CODE_CLIENT_KEY"), passphrase)
    return context


def reader_for(answer: aiohttp.ClientResponse) -> ReplyReader:
    return ReplyReader(answer.headers.get("content-encoding", ""), answer.headers.get("content-type", ""))


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _PER_HOP)


def _error(status: int, message: str) -> web.Response:
    error = {"type": "api_error", "message": f"warmtray proxy: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)
