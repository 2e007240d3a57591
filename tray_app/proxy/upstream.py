"""Sends requests to the API by the route that Claude Code would take: its proxy and its certificates."""

import ssl
import sys
import urllib.request
from collections.abc import AsyncIterator, Mapping

import aiohttp
import certifi
from multidict import CIMultiDict
from yarl import URL

from tray_app.proxy.route import proxy_setting

MAX_HEADER_BYTES = 2**16  # aiohttp's 8 KiB is too little for some gateways' tokens and cookies
_PER_HOP = frozenset(
    "connection expect host keep-alive proxy-authorization proxy-connection te transfer-encoding upgrade".split()  # noqa: SIM905
)

Upload = bytes | AsyncIterator[bytes]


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
            max_field_size=MAX_HEADER_BYTES,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def send(
        self, method: str, path: str, headers: Mapping[str, str], body: Upload, connect_seconds: float | None = None
    ) -> aiohttp.ClientResponse:
        url = URL(str(self._url).rstrip("/") + path, encoded=True)
        data = aiohttp.BytesPayload(body) if body and isinstance(body, bytes) else body or None
        # No limit on the whole: a reply can stream for longer than aiohttp's default of five minutes.
        timeout = aiohttp.ClientTimeout(connect=connect_seconds, sock_connect=30)
        return await self._session.request(
            method,
            url,
            headers=end_to_end(headers),
            data=data,
            proxy=self._proxy,
            allow_redirects=False,
            timeout=timeout,
        )

    async def close(self) -> None:
        await self._session.close()


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _PER_HOP)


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
