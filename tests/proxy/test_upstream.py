"""The route to the API: gateways, the user's own proxy and certificates."""

import asyncio
import importlib
import ssl
import sys

import aiohttp
import pytest

from tests.support.servers import Server
from tests.support.tools import posix_only, require, run, until
from tray_app.proxy.upstream import Upstream


def test_a_gateway_path_and_a_proxy_apply_to_real_traffic_and_warms_alike(start, api):
    run = start(ANTHROPIC_BASE_URL="http://gateway.invalid/team/a/", HTTP_PROXY=api.url)
    run.send()
    run.agent()
    until(lambda: api.warms)
    assert {call.path for call in api.calls} == {"http://gateway.invalid/team/a/v1/messages?beta=true"}


def test_https_proxy_is_honoured_from_the_settings_too_and_a_dead_upstream_is_a_502(start, claude):
    with Server() as proxy:
        assert start(ANTHROPIC_BASE_URL="https://gateway.invalid", HTTPS_PROXY=proxy.url).open().status == 502
        claude.write("settings.json", {"env": {"HTTPS_PROXY": proxy.url}})
        assert start(ANTHROPIC_BASE_URL="https://gateway.invalid").open().status == 502
    assert [(request.method, request.path) for request in proxy.requests] == [("CONNECT", "gateway.invalid:443")] * 2


@pytest.fixture
def own_certificate():
    """The URL of a server whose certificate, in the file `cert`, nobody has vouched for."""
    require("openssl")
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", *subject)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with Server(context) as server:
        yield server.url.replace("http", "https")


@posix_only
def test_the_clients_extra_certificates_are_trusted_and_no_others(start, home, own_certificate):
    assert start(ANTHROPIC_BASE_URL=own_certificate).open().status == 502
    assert start(ANTHROPIC_BASE_URL=own_certificate, NODE_EXTRA_CA_CERTS=str(home / "cert")).open().status == 200


@posix_only
def test_on_macos_the_system_is_asked_about_a_certificate(own_certificate, monkeypatch):
    truststore_api = importlib.import_module("truststore._api")
    asked_about = []
    verify = truststore_api._verify_peercerts_impl

    def ask_the_system(context, chain, server_hostname):
        asked_about.append(server_hostname)
        verify(context, chain, server_hostname=server_hostname)

    async def connect(**environment):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            upstream = Upstream(own_certificate, environment)
        try:
            await upstream.send("POST", "/", {}, b"{}")
        finally:
            await upstream.close()

    monkeypatch.setattr(truststore_api, "_verify_peercerts_impl", ask_the_system)
    asyncio.run(connect(NODE_EXTRA_CA_CERTS="cert"))
    assert asked_about == ["127.0.0.1"]
    with pytest.raises(aiohttp.ClientConnectorCertificateError):
        asyncio.run(connect())
