"""A receiver's side of one connection, in HTTP/1.1 or HTTP/2. Runs on the receivers' event loop."""

import asyncio
import json
import math
import socket
import struct
import time
from dataclasses import dataclass, field
from typing import Callable

import h2.config
import h2.connection
import h2.errors
import h2.events
import hyperframe.frame


class Headers:
    """Looked up in any case. `lines` keeps the (name, value) pairs as they came."""

    def __init__(self, lines):
        self.lines = lines

    def get_all(self, name):
        return [value for key, value in self.lines if key.lower() == name.lower()]

    def get(self, name, default=None):
        return self[name] if name in self else default

    def as_dict(self):
        """With names in lower case."""
        return {name.lower(): value for name, value in self.lines}

    def __getitem__(self, name):
        values = self.get_all(name)
        assert len(values) == 1, f"{len(values)} {name} headers in {self.lines}"
        return values[0]

    def __contains__(self, name):
        return bool(self.get_all(name))

    def __repr__(self):
        return repr(self.lines)


@dataclass
class Request:
    method: str
    path: str  # with its query
    version: str  # "HTTP/1.1" or "HTTP/2"
    headers: Headers
    body: bytes = b""
    connection: int = 0  # which of the receiver's connections, from 1
    stream: int | None = None  # in HTTP/2
    client_name: str | None = None  # the common name in the client's certificate
    resumed: bool = False  # its connection resumed a TLS session
    at: float = field(default_factory=time.time)
    status: int | None = None  # set when a Reply answers it

    @property
    def event_id(self):
        return self.headers.get("webhook-id")

    @property
    def attempt(self):
        return int(self.headers["X-Webhook-Attempt"])

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Exchange:
    """What a reply works with."""

    connection: "Connection"
    request: Request
    write_response: Callable

    @property
    def transport(self):
        return self.connection.transport

    def respond(self, status, headers, body):
        self.request.status = status
        self.write_response(status, [(name, str(value)) for name, value in headers.items()], body)


class Connection(asyncio.Protocol):
    def __init__(self, number, serve, open_connections, max_streams):
        self.number = number
        self.max_streams = max_streams
        self.transport = None
        self._serve = serve
        self._open_connections = open_connections
        self._tasks = set()

    def connection_made(self, transport):
        self.transport = transport
        self._open_connections.add(self)
        tls = transport.get_extra_info("ssl_object")
        self.parser = (Http2 if tls and tls.selected_alpn_protocol() == "h2" else Http1)(self)

    def data_received(self, data):
        self.parser.feed(data)

    def connection_lost(self, error):
        self._open_connections.discard(self)
        for task in self._tasks:
            task.cancel()

    def reset(self):
        if not self.transport.is_closing():
            sock = self.transport.get_extra_info("socket")
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.transport.abort()

    def dispatch(self, request, write_response):
        subject = (self.transport.get_extra_info("peercert") or {}).get("subject", ())
        request.client_name = dict(part[0] for part in subject).get("commonName")
        tls = self.transport.get_extra_info("ssl_object")
        request.resumed = bool(tls and tls.session_reused)
        request.connection = self.number
        task = asyncio.create_task(self._serve(Exchange(self, request, write_response)))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


class Http1:
    def __init__(self, connection):
        self._connection = connection
        self._buffer = bytearray()
        self._request = None

    def feed(self, data):
        self._buffer += data
        while self._request or self._read_head():
            length = int(self._request.headers.get("Content-Length", 0))
            if len(self._buffer) < length:
                return
            request, self._request = self._request, None
            request.body = bytes(self._buffer[:length])
            del self._buffer[:length]
            self._connection.dispatch(request, self._respond)

    def _read_head(self):
        if self._buffer and not self._buffer[:1].isalpha():
            self._connection.transport.write(b"HTTP/1.1 400 Not HTTP\r\n\r\n")
            self._connection.transport.close()
            return False
        head, found, rest = self._buffer.partition(b"\r\n\r\n")
        if found:
            first, *lines = head.decode(errors="surrogateescape").split("\r\n")
            pairs = [line.partition(":") for line in lines]
            headers = Headers([(name, value.strip()) for name, _, value in pairs])
            self._request = Request(*first.split(" "), headers)
            self._buffer = rest
        return found

    def _respond(self, status, headers, body):
        if status != 204:
            headers = [*headers, ("Content-Length", len(body))]
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers)
        self._connection.transport.write(f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode() + body)


class Http2:
    """A response's body must fit in one frame. Its headers go out as they are, right or wrong."""

    def __init__(self, connection):
        self._connection = connection
        self._requests = {}
        self._tasks = {}
        self._last_stream = 2 * (connection.max_streams or math.inf) - 1  # A client's are odd.
        config = h2.config.H2Configuration(
            client_side=False,
            header_encoding="utf-8",
            validate_outbound_headers=False,
            normalize_outbound_headers=False,
        )
        self._h2 = h2.connection.H2Connection(config)
        self._h2.initiate_connection()
        self._flush()

    def feed(self, data):
        for event in self._h2.receive_data(data):
            if getattr(event, "stream_id", 0) > self._last_stream:
                continue
            if isinstance(event, h2.events.RequestReceived):
                self._begin(event.stream_id, event.headers)
            elif isinstance(event, h2.events.DataReceived):
                self._requests[event.stream_id].body += event.data
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, h2.events.StreamEnded):
                self._dispatch(event.stream_id)
            elif isinstance(event, h2.events.StreamReset) and event.stream_id in self._tasks:
                self._tasks.pop(event.stream_id).cancel()
        self._flush()

    def _begin(self, stream, lines):
        headers = Headers(lines)
        self._requests[stream] = Request(
            headers[":method"], headers[":path"], "HTTP/2", headers, stream=stream
        )
        if stream == self._last_stream:
            # The library's own GOAWAY would also end the streams that are still to be answered.
            self._flush()
            goaway = hyperframe.frame.GoAwayFrame(0, last_stream_id=stream)
            self._connection.transport.write(goaway.serialize())

    def _dispatch(self, stream):
        def respond(status, headers, body):
            lower_case = [(name.lower(), value) for name, value in headers]
            self._h2.send_headers(stream, [(":status", str(status)), *lower_case])
            self._h2.send_data(stream, body, end_stream=True)
            self._flush()

        self._tasks[stream] = self._connection.dispatch(self._requests.pop(stream), respond)

    def break_stream(self, request):
        self._h2.reset_stream(request.stream, h2.errors.ErrorCodes.PROTOCOL_ERROR)
        self._flush()

    def _flush(self):
        self._connection.transport.write(self._h2.data_to_send())
