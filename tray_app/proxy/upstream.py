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
_CONNECT_SECONDS = 30
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_PER_HOP_HEADERS = frozenset(
    {
        "connection",
        "expect",
        "host",
        "keep-alive",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "transfer-encoding",
        "upgrade",
    }
)

Upload = bytes | AsyncIterator[bytes]


class Upstream:
    """The connection to the API, which real requests and warms share."""

    def __init__(self, base_url: str, environment: Mapping[str, str]) -> None:
        """`environment` is the client's, whose network settings we have to apply in its place."""
        url = URL(base_url)
        if url.scheme not in ("http", "https") or not url.host:
            raise ValueError("ANTHROPIC_BASE_URL is not an http or https URL")
        self._base_url = str(url).rstrip("/")
        self._proxy = _proxy_for(url, environment)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=_tls(environment)),
            auto_decompress=False,
            max_field_size=MAX_HEADER_BYTES,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def send(
        self, method: str, path: str, headers: Mapping[str, str], body: Upload, *, connect_seconds: float | None = None
    ) -> aiohttp.ClientResponse:
        # No limit on the whole: a reply can stream for longer than aiohttp's default of five minutes.
        timeout = aiohttp.ClientTimeout(connect=connect_seconds, sock_connect=_CONNECT_SECONDS)
        return await self._session.request(
            method,
            URL(self._base_url + path, encoded=True),
            headers=end_to_end(headers),
            data=_payload(body),
            proxy=self._proxy,
            allow_redirects=False,
            timeout=timeout,
        )

    async def close(self) -> None:
        await self._session.close()


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    """The headers that a proxy passes on."""
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in _PER_HOP_HEADERS)


def _payload(body: Upload) -> aiohttp.BytesPayload | AsyncIterator[bytes] | None:
    if not isinstance(body, bytes):
        return body
    return aiohttp.BytesPayload(body) if body else None


def _proxy_for(url: URL, environment: Mapping[str, str]) -> str | None:
    """The user's own proxy for this URL, if any. aiohttp's trust_env would also add credentials from ~/.netrc."""
    proxies = {kind: proxy_setting(environment, kind) for kind in ("http", "https", "no")}
    if urllib.request.proxy_bypass_environment(url.host_port_subcomponent, proxies):  # type: ignore[attr-defined]
        return None
    proxy = proxies[url.scheme]
    if not proxy and url.host not in _LOCAL_HOSTS:
        proxy = proxies["https"] or proxies["http"]
    if not proxy:
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _tls(environment: Mapping[str, str]) -> ssl.SSLContext | bool:
    """The certificates to trust and to show. True stands for aiohttp's default, which checks by the system's."""
    extra_roots = environment.get("NODE_EXTRA_CA_CERTS")
    client_certificate = environment.get("CLAUDE_CODE_CLIENT_CERT")
    if not (extra_roots or client_certificate or sys.platform == "darwin"):
        return True
    context = _trusting_the_system()
    context.load_verify_locations(certifi.where())
    if extra_roots:
        context.load_verify_locations(extra_roots)
    if client_certificate:
        context.load_cert_chain(
            client_certificate,
            keyfile=environment.get("CLAUDE_CODE_CLIENT_KEY"),
            password=environment.get("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", ""),
        )
    return context


def _trusting_the_system() -> ssl.SSLContext:
    if sys.platform != "darwin":
        return ssl.create_default_context()
    import truststore  # OpenSSL does not read the keychain, where a company puts its proxy's certificate

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()  # those of SSL_CERT_FILE
    return context
