"""How long people's queries take, for a given amount of history."""

import random
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from .fixtures import connect, fixture_of, prepare
from .options import BenchError, Figures, Round
from .systems import Hookline, exchange

REPEATS = 100

SAMPLE = """
    SELECT event_id, idempotency_key, endpoint_id FROM delivery_detail
    WHERE key = (SELECT min(key) FROM delivery) + 3 * ?"""


class Sample(NamedTuple):
    event: str
    key: str
    endpoint: str


class Query(NamedTuple):
    title: str
    # The route, and a text that a true answer holds.
    ask: Callable[[Sample], tuple[str, str]]


QUERIES = {
    "by_id_ms": Query("An event by id", lambda s: (f"/v1/events/{s.event}", s.key)),
    "by_key_ms": Query(
        "An event by idempotency key", lambda s: (f"/v1/events?idempotency_key={s.key}", s.event)
    ),
    "dlq_ms": Query("An endpoint's DLQ", lambda s: (f"/v1/dlq?endpoint={s.endpoint}", "rejected")),
    "status_ms": Query("Status", lambda _: ("/v1/status", "deliveries")),
    "metrics_ms": Query("Metrics", lambda _: ("/metrics", "hookline_")),
}


def median_ms(daemon: Hookline, query: Query, samples: list[Sample]) -> float:
    times_s = []
    with daemon.connect() as connection:
        for route, expected in map(query.ask, samples):
            started = time.monotonic()
            answer = exchange(connection, route)
            times_s.append(time.monotonic() - started)
            if expected.encode() not in answer:
                raise BenchError(f"the answer to {route} lacks {expected!r}")
    return statistics.median(times_s) * 1000


def time_queries(turn: Round) -> Figures:
    path = prepare(turn)
    numbers = random.choices(range(fixture_of(turn).events), k=REPEATS)
    with connect(path) as database:
        samples = [Sample(*database.execute(SAMPLE, [number]).fetchone()) for number in numbers]
    with Hookline(turn, path) as daemon:
        daemon.launch()
        return {name: median_ms(daemon, query, samples) for name, query in QUERIES.items()}
