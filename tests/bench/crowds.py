"""A healthy endpoint's longest wait beside thousands of bad ones, at the default settings."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .cluster import is_balanced, start_with_server
from .load import make_event, make_payload
from .options import BenchError, Figures, Round, Scenario
from .receiver import Receiver, run_receiver
from .systems import Hookline

# Long enough for the crowd's first requests to time out, and for the next ones to start.
WATCH_S = 18
BATCH = 500


@dataclass(frozen=True)
class Crowd:
    """The healthy endpoints are on host 0, and of the tenant `default`."""

    size: int
    tenant: str = "crowd"
    has_own_hosts: bool = True
    path: str = "/hang"
    backlog: int = 3

    @contextlib.contextmanager
    def stage(self, turn: Round) -> Iterator[tuple[Hookline, Receiver]]:
        hosts = 1 + self.size * self.has_own_hosts
        with run_receiver(turn, hosts) as receiver, Hookline(turn, is_tuned=False) as daemon:
            yield daemon, receiver

    def post(self, daemon: Hookline, receiver: Receiver) -> None:
        urls = [
            receiver.url(f"{self.path}/{number}", (1 + number) * self.has_own_hosts)
            for number in range(self.size)
        ]
        events = [make_event(url=url, tenant=self.tenant) for url in urls] * self.backlog
        for at in range(0, len(events), BATCH):
            daemon.call("/v1/events/batch", events[at : at + BATCH])


class Watch:
    """Posts events that hold their time, and learns from the receiver how long each took."""

    def __init__(self, daemon: Hookline, receiver: Receiver) -> None:
        self.daemon = daemon
        self.receiver = receiver
        self.before = receiver.tally()
        self.posted = 0

    def post(self, paths: list[str]) -> None:
        payload = make_payload(sent_us=str(time.monotonic_ns() // 1000))
        events = [make_event(payload, url=self.receiver.url(path)) for path in paths]
        self.daemon.call("/v1/events/batch", events)
        self.posted += len(paths)

    def run(self, seconds: float, gap_s: float, paths_of: Callable[[int], list[str]]) -> None:
        started = time.monotonic()
        for number in range(round(seconds / gap_s)):
            time.sleep(max(0, started + number * gap_s - time.monotonic()))
            self.post(paths_of(number))

    def finish(self) -> Figures:
        def arrived() -> int:
            return self.receiver.tally().latency_count - self.before.latency_count

        self.daemon.wait_until("the healthy events", lambda: arrived() >= self.posted)
        tally = self.receiver.tally()
        if tally.held == 0:
            raise BenchError("the crowd got no request")
        return {
            "longest_ms": max(self.receiver.latencies_us(since=self.before)) / 1000,
            "crowd_requests": tally.held,
            "pss_mib": self.daemon.pss_mib(),
            "repeats": tally.repeats - self.before.repeats,
        }


def newcomers(crowd: Crowd) -> Scenario:
    """Each event is for an endpoint that has had none."""

    def scenario(turn: Round) -> Figures:
        with crowd.stage(turn) as (daemon, receiver):
            daemon.launch()
            crowd.post(daemon, receiver)
            watch = Watch(daemon, receiver)
            watch.run(WATCH_S, 1.3, lambda number: [f"/timed/{number}"])
            return watch.finish()

    return scenario


def after_restart(turn: Round) -> Figures:
    """The crowd is on the busy endpoint's own host, and of its own tenant."""
    crowd = Crowd(1000, tenant="default", has_own_hosts=False)
    with crowd.stage(turn) as (daemon, receiver):
        daemon.launch()
        Watch(daemon, receiver).run(1, 0.02, lambda _: ["/timed"])
        crowd.post(daemon, receiver)
        stop(daemon, "hookline")
        daemon.launch()
        watch = Watch(daemon, receiver)
        watch.run(WATCH_S, 0.02, lambda _: ["/timed"])
        return watch.finish()


def beside_slower_ones(turn: Round) -> Figures:
    """The figure includes the receiver's own 1.2 s."""
    crowd = Crowd(2000, path="/slow", backlog=10)
    with crowd.stage(turn) as (daemon, receiver):
        daemon.launch()
        crowd.post(daemon, receiver)
        watch = Watch(daemon, receiver)
        watch.run(WATCH_S, 0.5, lambda _: ["/steady"])
        return watch.finish()


def slow_alone(turn: Round) -> Figures:
    with run_receiver(turn) as receiver, Hookline(turn, is_tuned=False) as daemon:
        daemon.launch()
        daemon.call("/v1/endpoints", {"url": receiver.url("/steady"), "concurrency": 300})
        daemon.call("/v1/events/batch", [make_event()] * 1000)
        most = 0
        for _ in range(60):
            time.sleep(0.1)
            most = max(most, daemon.call("/v1/status")["in_flight"])
        return {"in_flight": most}


def stop(daemon: Hookline, name: str) -> None:
    process = daemon.children.pop(name)
    process.send_signal(signal.SIGTERM)
    process.wait()


def handover(turn: Round) -> Figures:
    """A second node joins, takes hanging requests of its own, and is told to stop. Each of 200
    healthy endpoints gets two events a second meanwhile."""
    crowd = Crowd(1000, tenant="later", backlog=1)
    settings = ["server.shutdown_grace=20s"]
    paths = [f"/timed/{number}" for number in range(200)]
    with crowd.stage(turn) as (daemon, receiver):
        start_with_server(daemon)
        daemon.launch()
        Crowd(500).post(daemon, receiver)
        watch = Watch(daemon, receiver)
        watch.run(2, 0.5, lambda _: paths)

        daemon.add_node("second", settings)
        watch.run(3, 0.5, lambda _: paths)
        if not is_balanced(daemon, 2):
            raise BenchError("the second node did not get its share")
        crowd.post(daemon, receiver)
        watch.run(2, 0.5, lambda _: paths)

        second = daemon.children.pop("second")
        second.send_signal(signal.SIGTERM)
        watch.run(4, 0.5, lambda _: paths)
        figures = watch.finish()
        second.kill()
        return figures


class Case(NamedTuple):
    title: str
    scenario: Scenario
    must: float
    figure: str = "longest_ms"


CASES = {
    "hang-2000": Case(
        "A new endpoint; another tenant's 2,000 hang on its host",
        newcomers(Crowd(2000, has_own_hosts=False)),
        1000,
    ),
    "hang-5000": Case(
        "A new endpoint; another tenant's 5,000 hang on 5,000 hosts", newcomers(Crowd(5000)), 1000
    ),
    "own-2000": Case(
        "A new endpoint; its own tenant's 2,000 hang on its host",
        newcomers(Crowd(2000, tenant="default", has_own_hosts=False)),
        2000,
    ),
    "own-5000": Case(
        "A new endpoint; its own tenant's 5,000 hang on 5,000 hosts",
        newcomers(Crowd(5000, tenant="default")),
        2000,
    ),
    "restart": Case("A busy endpoint after a restart; 1,000 hang on its host", after_restart, 1000),
    "slower": Case(
        "An endpoint of 1.2 s, to its answer; another tenant's 2,000 take 4 s",
        beside_slower_ones,
        2000,
    ),
    "slow-alone": Case("That endpoint alone, with `concurrency` 300", slow_alone, 128, "in_flight"),
    "handover": Case("200 endpoints while a node joins and stops; 1,500 hang", handover, 2000),
}
