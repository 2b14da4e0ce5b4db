"""A webhook receiver that verifies each request and handles each event once.

WEBHOOK_SECRET=whsec_... python3 receiver.py [PORT]
"""

import base64
import contextlib
import hmac
import os
import sqlite3
import sys
import time
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOLERANCE_SECONDS = 300
MAX_BODY_BYTES = 1024 * 1024
DATABASE = "received.db"


def signing_key() -> bytes:
    secret = os.environ["WEBHOOK_SECRET"]
    if secret.startswith("whsec_"):
        return base64.b64decode(secret.removeprefix("whsec_") + "==")
    return secret.encode()


def is_authentic(headers: Message, body: bytes) -> bool:
    """Checks the bytes as they came: JSON that was parsed and printed again would not match."""
    timestamp = headers.get("webhook-timestamp", "")
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > TOLERANCE_SECONDS:
        return False
    signed = f"{headers['webhook-id']}.{timestamp}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(signing_key(), signed, "sha256"))

    # While a secret is being rotated, there are several signatures.
    signatures = headers.get("webhook-signature", "").encode().split()
    return any(hmac.compare_digest(given, expected) for given in signatures)


def handle_once(event_id: str, body: bytes) -> bool:
    """Returns False for a repeat. The id and the work commit together, or not at all."""
    with contextlib.closing(sqlite3.connect(DATABASE)) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY, body BLOB NOT NULL)")
        insert = "INSERT INTO events VALUES (?, ?) ON CONFLICT (id) DO NOTHING"
        is_new = db.execute(insert, (event_id, body)).rowcount == 1
        if is_new:
            print(f"handling {event_id}", flush=True)  # Your own writes go here.
    return is_new


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        status, text = self.answer()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def answer(self) -> tuple[int, bytes]:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return 413, b"no length, or too large"
        body = self.rfile.read(int(length))
        if not is_authentic(self.headers, body):
            return 401, b"bad signature"
        # A repeat gets a success too, or it would be sent yet again.
        return 200, b"handled" if handle_once(self.headers["webhook-id"], body) else b"duplicate"


if __name__ == "__main__":
    if not os.environ.get("WEBHOOK_SECRET"):
        sys.exit("Set WEBHOOK_SECRET to the endpoint's secret.")
    port = int(sys.argv[1]) if len(sys.argv) > 1 else 9000
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    print(f"listening on http://127.0.0.1:{server.server_port}/", flush=True)
    server.serve_forever()
