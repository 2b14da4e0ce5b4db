"""Loopback servers that record requests and answer from a script."""

import asyncio
import functools
import ipaddress
import socket
import ssl
import threading

from .connection import Connection
from .replies import as_reply
from ..wait import PATIENCE_S, wait_until

BACKLOG = 1024


@functools.cache
def event_loop():
    """One thread serves every receiver."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run_on_loop(coroutine):
    return asyncio.run_coroutine_threadsafe(coroutine, event_loop()).result(PATIENCE_S)


def tls_context(certificate, client_ca, http2):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.cert_file, certificate.key_file)
    context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
    if client_ca:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(client_ca.cert_file)
    return context


class Receiver:
    """A server on a free loopback port.

    replies      Its script: see `script`.
    host         A loopback address, such as "::1" or "127.0.0.2".
    port         Another receiver's, for a name with two addresses.
    tls          A certificate from CertificateAuthority.issue, to serve HTTPS.
    client_ca    A CertificateAuthority, to demand a client certificate from it.
    tls_version  The newest ssl.TLSVersion to speak.
    http2        Offer HTTP/2, with `tls`.
    max_streams  With `http2`: a connection takes this many requests, and then says GOAWAY.
    listening    If false, connections are refused until `listen`.

    It records `requests`, `connections` (a count, with failed handshakes), `active` (requests not
    yet answered) and `peak` (the most that were active at once).
    """

    def __init__(
        self,
        *replies,
        host="127.0.0.1",
        port=0,
        tls=None,
        client_ca=None,
        tls_version=None,
        http2=False,
        max_streams=None,
        listening=True,
    ):
        assert ipaddress.ip_address(host).is_loopback
        self.requests = []
        self.connections = 0
        self.active = 0
        self.peak = 0
        self._scripts = {None: list(replies or [200])}
        self._tls = tls and tls_context(tls, client_ca, http2)
        if tls_version:
            self._tls.maximum_version = tls_version
        self._max_streams = max_streams
        self._open_connections = set()
        self._script_errors = []
        self._hanging_up = False
        self._server = None
        self._socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self._socket.bind((host, port))
        self.host = f"[{host}]" if ":" in host else host
        self.port = self._socket.getsockname()[1]
        if listening:
            self.listen()

    def url(self, path="/hook", host=None):
        """`host` replaces the address, say with a name given to `daemon.dns.set`."""
        return f"{'https' if self._tls else 'http'}://{host or self.host}:{self.port}{path}"

    def script(self, *replies, path=None):
        """Sets the replies for one path, or for all others. The last one repeats.

        Each is a status, something from the module `replies`, or a function that takes the Request
        and returns either. A function must not block.
        """
        self._scripts[path] = list(replies)

    @property
    def event_ids(self):
        """In order of arrival, with repeats."""
        return [request.event_id for request in self.requests]

    @property
    def open_count(self):
        return len(self._open_connections)

    def requests_for(self, event_id):
        return [request for request in self.requests if request.event_id == event_id]

    def wait_for(self, count=1):
        """Returns the requests so far, once there are at least `count`."""
        wait_until(
            lambda: len(self.requests) >= count,
            lambda: f"{count} requests; {len(self.requests)} came",
        )
        return list(self.requests)

    def wait_for_events(self, event_ids):
        """Waits until each of these events has arrived."""
        wanted = set(event_ids)
        wait_until(
            lambda: wanted <= set(self.event_ids),
            lambda: f"{len(wanted - set(self.event_ids))} more of {len(wanted)} events",
        )

    def listen(self):
        loop = event_loop()
        self._server = run_on_loop(
            loop.create_server(self._accept, sock=self._socket, ssl=self._tls, backlog=BACKLOG)
        )

    def hang_up(self):
        """Resets every connection, and answers later requests with a reset too."""
        run_on_loop(self._hang_up())

    def close(self):
        run_on_loop(self._close())
        if self._script_errors:
            raise self._script_errors[0]

    async def _hang_up(self):
        self._hanging_up = True
        for connection in list(self._open_connections):
            connection.reset()

    async def _close(self):
        (self._server or self._socket).close()
        await self._hang_up()

    def _accept(self):
        self.connections += 1
        return Connection(self.connections, self._serve, self._open_connections, self._max_streams)

    def _next_reply(self, request):
        script = self._scripts.get(request.path.partition("?")[0], self._scripts[None])
        reply = script.pop(0) if len(script) > 1 else script[0]
        return as_reply(reply(request) if callable(reply) else reply)

    async def _serve(self, exchange):
        if self._hanging_up:
            exchange.connection.reset()
            return
        self.active += 1
        self.peak = max(self.peak, self.active)
        try:
            # Chosen first, so that a test that has seen the request may change the script.
            reply = self._next_reply(exchange.request)
            self.requests.append(exchange.request)
            await reply.play(exchange)
        except Exception as error:
            self._script_errors.append(error)
            exchange.connection.reset()
        finally:
            self.active -= 1
