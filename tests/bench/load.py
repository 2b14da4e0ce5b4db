"""Makes events, and posts them with wrk."""

import json
import random
import string
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired

from .options import BenchError, Figures

# load.lua fills these in.
RANDOM_KEY = "<-------- a random key -------->"
TIME_OF_SENDING = "<-- the time -->"

WATCH_INTERVAL_S = 0.5


def to_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def make_payload(size_bytes: int = 1024, **fields: str) -> dict[str, object]:
    """Random letters, which a rival's store cannot compress away, in fields of usual length."""
    letters = random.Random(1)

    def text(length: int) -> str:
        return "".join(letters.choices(string.ascii_lowercase, k=length))

    data = {f"field_{number:03}": text(32) for number in range(size_bytes // 56)}
    payload: dict[str, object] = {**fields, "type": "invoice.paid", "data": data, "note": ""}
    payload["note"] = text(size_bytes - len(to_json(payload)))
    return payload


PAYLOAD = make_payload()


def make_event(payload: object = PAYLOAD, **envelope: str) -> dict[str, object]:
    return {"type": "invoice.paid", "payload": payload, **envelope}


@dataclass(frozen=True)
class Load:
    bodies: list[object]
    route: str = "/v1/events"
    connections: int = 64
    deliveries_per_request: int = 1
    # The mean of each connection's pause between requests.
    pause_ms: int = 0
    # Where intake far outruns delivery, this many for each second asked for keep the drain short.
    request_budget: int = 0
    # Requests a second, whatever the system could take.
    rate: int = 0
    headers: tuple[str, ...] = ()

    def post(self, folder: Path, port: int, seconds: int, watch: Callable[[], None]) -> Figures:
        """Returns what load.lua prints. Calls `watch` now and then."""
        bodies = folder / "bodies"
        bodies.write_text("".join(to_json(body) + "\n" for body in self.bodies))
        command = ["wrk", "-t1", f"-c{self.connections}", f"-d{seconds}s", "--timeout=10s"]
        command += ["-s", str(Path(__file__).with_name("load.lua"))]
        command += [f"--header={header}" for header in self.headers]
        command += [f"http://127.0.0.1:{port}{self.route}", "--", str(bodies)]
        command += [str(self.request_budget * seconds), str(self.pause_ms), str(self.rate)]
        with Popen(command, stdout=PIPE, text=True) as wrk:
            try:
                output = watch_until_done(wrk, watch)
            finally:
                wrk.kill()
        lines = (line.split() for line in output.splitlines() if line.startswith("= "))
        figures = {name: float(value) for _, name, value in lines}
        if not figures.get("accepted"):
            raise BenchError(f"no request was accepted: {output}")
        return figures


def watch_until_done(wrk: Popen[str], watch: Callable[[], None]) -> str:
    while True:
        try:
            return wrk.communicate(timeout=WATCH_INTERVAL_S)[0]
        except TimeoutExpired:
            watch()
