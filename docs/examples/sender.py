"""Hands an event to Hookline, and retries without the risk of sending it twice.

python3 sender.py URL ORDER_NUMBER
"""

import json
import os
import random
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SERVER = os.environ.get("HOOKLINE_SERVER", "http://127.0.0.1:8470")
TOKEN = os.environ.get("HOOKLINE_TOKEN")
TRIES = 8


def send_event(event: dict[str, object], idempotency_key: str) -> str:
    """Returns the event's id.

    When an answer is lost the event may be stored already; the key makes Hookline answer the next
    try with that same event.
    """
    headers = {"Idempotency-Key": idempotency_key}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    request = Request(f"{SERVER}/v1/events", json.dumps(event).encode(), headers)

    for attempt in range(1, TRIES + 1):
        status, text, retry_after = post(request)
        if status in (200, 202):
            return str(json.loads(text)["id"])
        if status < 500 or attempt == TRIES:
            break
        time.sleep(retry_after or random.uniform(0, 0.1 * 2**attempt))
    raise RuntimeError(f"the event was not accepted: {text}")


def post(request: Request) -> tuple[int, str, int]:
    """Returns the status, the body and Retry-After. No answer at all is treated as a 503."""
    try:
        with urlopen(request, timeout=10) as response:
            return response.status, response.read().decode(), 0
    except HTTPError as error:
        return error.code, error.read().decode(), int(error.headers.get("Retry-After", 0))
    except (OSError, HTTPException) as error:
        return 503, str(error), 0


if __name__ == "__main__":
    url, order = sys.argv[1:]
    # The key comes from the fact being reported, so it is the same even after a crash.
    key = f"order-{order}-paid"
    print(send_event({"url": url, "type": "order.paid", "payload": {"order": order}}, key))
