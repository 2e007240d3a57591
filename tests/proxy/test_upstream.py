"""The route to the API: gateways, the user's own proxy and certificates."""

import ssl

from tests.support.servers import Server
from tests.support.tools import posix_only, require, run, until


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


@posix_only
def test_the_clients_extra_certificates_are_trusted_and_no_others(start, home):
    require("openssl")
    subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key", "-out", "cert", *subject)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert", "key")
    with Server(context) as server:
        url = server.url.replace("http", "https")
        assert start(ANTHROPIC_BASE_URL=url).open().status == 502
        assert start(ANTHROPIC_BASE_URL=url, NODE_EXTRA_CA_CERTS=str(home / "cert")).open().status == 200
