"""Resuming TLS sessions: when it happens, and when it must not."""

import asyncio
import contextlib
import socket
import ssl
import struct

import pytest

from support import QUICK_RETRIES, CertificateAuthority, Reply, wait_until
from support.net.receiver import tls_context
from support.net.tcp import TcpServer

pytestmark = pytest.mark.one_store

ONE_TLS_ATTEMPT = {"policy.default.tls_attempts": 1}
CLOSE = Reply(200, {"connection": "close"})

PRE_SHARED_KEY = 41
INTERNAL_ERROR_ALERT = bytes([21, 3, 3, 0, 2, 2, 80])

both_versions = pytest.mark.parametrize(
    "version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3], ids=["tls1.2", "tls1.3"]
)


class EndWhenIdle:
    """Answers 200 with no word of closing, and ends the connection a moment later."""

    def __init__(self, is_polite):
        self.is_polite = is_polite

    async def play(self, exchange):
        exchange.respond(200, {}, b"")
        await asyncio.sleep(0.05)
        (exchange.transport.close if self.is_polite else exchange.transport.abort)()


class AnswerByClosing:
    """The body ends with the connection, so the daemon reads an end that no alert announces."""

    async def play(self, exchange):
        exchange.transport.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.sleep(0.01)
        exchange.transport.abort()


def settle(daemon, state="delivered", **fields):
    return daemon.wait_for_state(daemon.send(**fields), state)


def extensions_of(hello):
    """The types of the extensions in a record that holds a ClientHello."""
    at = 43  # past the headers, the version and the random bytes
    for length_bytes in (1, 2, 1):  # the session id, the ciphers and the compressions
        at += length_bytes + int.from_bytes(hello[at : at + length_bytes], "big")
    at += 2
    while at < len(hello):
        kind, length = struct.unpack_from(">HH", hello, at)
        yield kind
        at += 4 + length


def resumptions(receiver):
    return [request.resumed for request in receiver.requests]


@both_versions
def test_each_host_resumes_its_own_session(trusting, receivers, ca, version):
    daemon, certificate = trusting(), ca.issue()
    hosts = [receivers(CLOSE, tls=certificate, tls_version=version) for _ in range(12)]
    for path in ("/first", "/second", "/third"):
        for host in hosts:
            settle(daemon, url=host.url(path))
    assert [resumptions(host) for host in hosts] == [[False, True, True]] * len(hosts)


@both_versions
@pytest.mark.parametrize("is_polite", [True, False], ids=["with_alert", "without"])
def test_a_session_outlives_an_idle_connection(trusting, receivers, ca, version, is_polite):
    ending = EndWhenIdle(is_polite)
    daemon, receiver = trusting(), receivers(ending, tls=ca.issue(), tls_version=version)
    for _ in range(3):
        settle(daemon, url=receiver.url())
        wait_until(lambda: receiver.open_count == 0)
    assert resumptions(receiver) == [False, True, True]


@both_versions
def test_a_session_outlives_a_close_with_no_alert(trusting, receivers, ca, version):
    daemon, receiver = trusting(), receivers(AnswerByClosing(), tls=ca.issue(), tls_version=version)
    for _ in range(3):
        settle(daemon, url=receiver.url())
    assert resumptions(receiver) == [False, True, True]


@both_versions
def test_no_endpoint_borrows_a_session_for_its_trust(trusting, receivers, tmp_path, version):
    private_ca = CertificateAuthority(tmp_path / "private")
    daemon = trusting(ONE_TLS_ATTEMPT)
    receiver = receivers(CLOSE, tls=private_ca.issue(), tls_version=version)
    private = daemon.add_endpoint(receiver.url(), ca_pem=private_ca.cert_pem)
    settle(daemon, endpoint=private["id"])
    assert settle(daemon, "dead", url=receiver.url())["reason"] == "tls"
    settle(daemon, endpoint=private["id"])
    assert resumptions(receiver) == [False, True]


@both_versions
def test_no_endpoint_borrows_a_session_for_its_identity(trusting, receivers, ca, version):
    daemon = trusting({"policy.default.max_attempts": 1})
    receiver = receivers(CLOSE, tls=ca.issue(), client_ca=ca, tls_version=version)
    names = ["first.test", "second.test"]
    endpoints = [
        daemon.add_endpoint(receiver.url(), client_cert_pem=it.cert_pem, client_key_pem=it.key_pem)
        for it in map(ca.issue, names)
    ]
    for endpoint in endpoints * 2:
        settle(daemon, endpoint=endpoint["id"])
    settle(daemon, "dead", url=receiver.url())
    assert [request.client_name for request in receiver.requests] == names * 2
    assert resumptions(receiver)[:2] == [False, False]


@both_versions
def test_a_wrong_name_is_refused_every_time(trusting, receivers, ca, version):
    daemon = trusting(ONE_TLS_ATTEMPT)
    receiver = receivers(tls=ca.issue("other.test"), tls_version=version)
    for path in ("/first", "/second"):
        assert settle(daemon, "dead", url=receiver.url(path))["reason"] == "tls"
    assert receiver.requests == []


def test_a_server_that_chokes_on_its_sessions_costs_one_attempt(trusting, ca):
    context = tls_context(ca.issue(), None, http2=False)
    choked = []

    def serve(connection):
        if PRE_SHARED_KEY in extensions_of(connection.recv(65536, socket.MSG_PEEK)):
            choked.append(True)
            connection.recv(65536)
            connection.sendall(INTERNAL_ERROR_ALERT)
            return
        with context.wrap_socket(connection, server_side=True) as secured:
            secured.recv(65536)
            secured.sendall(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
            with contextlib.suppress(OSError):
                secured.recv(65536)

    daemon = trusting(QUICK_RETRIES)
    with TcpServer(serve) as server:
        deliveries = [settle(daemon, url=f"https://127.0.0.1:{server.port}") for _ in range(4)]
    assert [len(delivery["attempts"]) for delivery in deliveries] == [1, 2, 1, 1]
    assert choked == [True]


def test_a_reload_ends_the_sessions(trusting, receivers, ca):
    daemon, receiver = trusting(), receivers(CLOSE, tls=ca.issue())
    settle(daemon, url=receiver.url())
    daemon.reload()
    settle(daemon, url=receiver.url())
    settle(daemon, url=receiver.url())
    assert resumptions(receiver) == [False, False, True]


def test_a_host_shows_its_certificate_again_after_an_hour(trusting, receivers, ca):
    daemon, receiver = trusting(shims=["clock"]), receivers(CLOSE, tls=ca.issue())
    for _ in range(4):
        settle(daemon, url=receiver.url())
        daemon.age(minutes=40)
    assert resumptions(receiver) == [False, True, False, True]


def test_the_host_that_was_used_longest_ago_is_forgotten(trusting, receivers, ca):
    daemon = trusting({"delivery": {"threads": 1, "cached_hosts": 2}})
    first, second, third = (receivers(CLOSE, tls=ca.issue()) for _ in range(3))
    for receiver in (first, second, first, third, first, second):
        settle(daemon, url=receiver.url())
    assert (resumptions(first), resumptions(second)) == ([False, True, True], [False, False])
