"""Calls to the daemon's HTTP API, and shorthands for the common ones."""

import http.client
import json as jsonlib
import select
import socket
import threading
from urllib.parse import urlencode

from .wait import PATIENCE_S, wait_until


class Response:
    """`status`, `headers` (any case), `body` (bytes), `text` and `json`."""

    def __init__(self, answer):
        self.status = answer.status
        self.headers = answer.headers
        self.body = answer.read()

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return jsonlib.loads(self.text)

    def expect(self, *statuses):
        """Asserts that the status is one of these, and returns the JSON, if there is a body."""
        assert self.status in statuses, self
        return self.json if self.body else None

    def __repr__(self):
        return f"<{self.status} {self.body[:500]!r}>"


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("localhost", timeout=PATIENCE_S)
        self.path = path

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self.path)


class Client:
    """Talks to `HOST:PORT` or `unix:PATH`, on one kept-alive connection for each thread.

    `token` is sent as a bearer token. `tls` is an ssl.SSLContext, for a listener with TLS.
    """

    def __init__(self, address, token=None, tls=None):
        self.address = address
        self.token = token
        self.tls = tls
        self._connections = {}

    def request(self, method, path, json=None, *, body=None, headers=None, token=..., **query):
        """Sends `json` encoded, or `body` as it is. Other keywords become the query string."""
        if json is not None:
            body = jsonlib.dumps(json)
        if isinstance(body, str):
            body = body.encode()
        token = self.token if token is ... else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        if query:
            path += "?" + urlencode(query)
        connection = self._connection()
        try:
            try:
                connection.request(method, path, body, headers)
            except (BrokenPipeError, ConnectionResetError):
                pass  # A refusal can come before the whole body is sent.
            return Response(connection.getresponse())
        except BaseException:
            connection.close()
            raise

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, json=None, **options):
        return self.request("POST", path, json, **options)

    def patch(self, path, json=None, **options):
        return self.request("PATCH", path, json, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def disconnect(self):
        while self._connections:
            self._connections.popitem()[1].close()

    def send(self, **fields):
        """Posts an event, with a small payload unless it has one, and returns its id."""
        return self.post("/v1/events", with_payload(fields)).expect(202)["id"]

    def send_batch(self, events):
        """Posts any number of events, and returns their ids in order."""
        events = [with_payload(event) for event in events]
        batches = (events[start:][:1000] for start in range(0, len(events), 1000))
        answers = [self.post("/v1/events/batch", batch).expect(202) for batch in batches]
        return [entry["id"] for answer in answers for entry in answer["data"]]

    def add_endpoint(self, url, **fields):
        """Registers an endpoint, and returns it with its `id` and `secret`."""
        return self.post("/v1/endpoints", {"url": url, **fields}).expect(201)

    def endpoint(self, endpoint_id):
        return self.get(f"/v1/endpoints/{endpoint_id}").expect(200)

    def event(self, event_id):
        return self.get(f"/v1/events/{event_id}").expect(200)

    def delivery(self, event_id):
        """The event's only delivery."""
        (delivery,) = self.event(event_id)["deliveries"]
        return delivery

    def status(self):
        return self.get("/v1/status").expect(200)

    def wait_for_delivery(self, event_id, condition):
        """Returns the event's only delivery, once `condition(delivery)` holds."""
        return wait_until(
            lambda: condition(delivery := self.delivery(event_id)) and delivery,
            lambda: f"a change in {self.delivery(event_id)}",
        )

    def wait_for_state(self, event_id, state):
        """Returns the event's only delivery once it has ended, which must be in this state."""
        delivery = self.wait_for_delivery(event_id, lambda it: it["state"] != "pending")
        assert delivery["state"] == state, delivery
        return delivery

    def wait_for_attempts(self, event_id, count=1):
        """Returns the event's only delivery, once this many attempts are recorded."""
        return self.wait_for_delivery(event_id, lambda it: len(it["attempts"]) >= count)

    def wait_for_counts(self, **counts):
        """Waits for totals of deliveries, such as `pending=0, dead=2`, and returns all four."""
        return wait_until(
            lambda: counts.items() <= (totals := self.status()["deliveries"]).items() and totals,
            lambda: f"{counts}, with the totals at {self.status()['deliveries']}",
        )

    def start_replay(self, **fields):
        """Returns the new replay's id."""
        return self.post("/v1/replays", fields).expect(202)["id"]

    def replay(self, replay_id):
        return self.get(f"/v1/replays/{replay_id}").expect(200)

    def wait_for_replay(self, replay_id, condition=lambda it: it["state"] == "done"):
        """Returns the replay, once `condition(replay)` holds."""
        return wait_until(
            lambda: condition(replay := self.replay(replay_id)) and replay,
            lambda: f"a change in {self.replay(replay_id)}",
        )

    def _connection(self):
        thread = threading.get_ident()
        connection = self._connections.get(thread)
        if connection is None:
            connection = self._connections[thread] = self._new_connection()
        elif connection.sock and is_readable(connection.sock):
            connection.close()  # The daemon has closed it. It reopens on the next request.
        return connection

    def _new_connection(self):
        if self.address.startswith("unix:"):
            return UnixConnection(self.address.removeprefix("unix:"))
        if self.tls:
            return http.client.HTTPSConnection(self.address, timeout=PATIENCE_S, context=self.tls)
        return http.client.HTTPConnection(self.address, timeout=PATIENCE_S)


def is_readable(sock):
    poller = select.poll()
    poller.register(sock, select.POLLIN)
    return bool(poller.poll(0))


def with_payload(event):
    has_one = event.keys() & {"payload", "body", "body_base64"}
    return event if has_one else {**event, "payload": {"n": 1}}
