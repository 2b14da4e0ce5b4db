"""The scenarios that send as fast as a system takes events."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from .load import RANDOM_KEY, Load, make_event, make_payload
from .meter import warm_up_and_measure
from .options import Figures, Round, Scenario
from .receiver import Receiver, Tls, run_receiver
from .systems import Hookline, Start, System

MANY = 1000
FAN_OUT = 10
BATCH = 100
MIB = 2**20

# Low enough for a slow machine to keep to, so that its drift cannot change the size of the file.
SUSTAINED_RATE = 3000

Workload = Callable[[Hookline, Receiver], Load]


def one_endpoint(_: System, receiver: Receiver) -> Load:
    return Load([make_event(url=receiver.url("/"))])


def many_endpoints(_: System, receiver: Receiver) -> Load:
    return Load([make_event(url=receiver.url(f"/{number}")) for number in range(MANY)])


def many_hosts(_: Hookline, receiver: Receiver) -> Load:
    return Load([make_event(url=receiver.url("/", host)) for host in range(MANY)])


def random_keys(_: Hookline, receiver: Receiver) -> Load:
    return Load([make_event(url=receiver.url("/"), idempotency_key=RANDOM_KEY)])


def fan_out(daemon: Hookline, receiver: Receiver) -> Load:
    for number in range(FAN_OUT):
        daemon.call("/v1/endpoints", {"url": receiver.url(f"/{number}")})
    return Load([make_event()], deliveries_per_request=FAN_OUT, request_budget=2000)


def unshaped(daemon: Hookline, receiver: Receiver) -> Load:
    daemon.call("/v1/endpoints", {"url": receiver.url("/")})
    return Load([make_event()])


def shaped(daemon: Hookline, receiver: Receiver) -> Load:
    """Every event matches, and its body is about as long as its payload."""
    wanted = {"data": {"field_001": {"$gte": "a"}, "field_009": {"$exist": True}}}
    fields: dict[str, object] = {
        "filter": {"type": {"$startsWith": "invoice."}, "payload": wanted},
        "template": {"text": "{{type}}: {{payload.data.field_002}}", "data": "{{payload.data}}"},
    }
    daemon.call("/v1/endpoints", fields | {"url": receiver.url("/")})
    return Load([make_event()])


def batches(_: Hookline, receiver: Receiver) -> Load:
    batch = [make_event(url=receiver.url("/"))] * BATCH
    return Load([batch], "/v1/events/batch", deliveries_per_request=BATCH, request_budget=200)


def large_payloads(_: Hookline, receiver: Receiver) -> Load:
    return Load([make_event(make_payload(25 * 1024), url=receiver.url("/"))])


def one_connection(_: Hookline, receiver: Receiver) -> Load:
    return Load([make_event(url=receiver.url("/"))], connections=1)


def rival(start: Start, workload: Callable[[System, Receiver], Load] = one_endpoint) -> Scenario:
    def scenario(turn: Round) -> Figures:
        with run_receiver(turn) as receiver, System(turn) as system:
            start(system, receiver)
            load = workload(system, receiver)
            return warm_up_and_measure(system, receiver, load, turn.options.seconds)

    return scenario


def hookline(
    workload: Workload, hosts: int = 1, tls: Tls | None = None, preload: str = ""
) -> Scenario:
    def scenario(turn: Round) -> Figures:
        with run_receiver(turn, hosts, tls) as receiver, Hookline(turn) as daemon:
            daemon.launch_for(receiver, preload)
            load = workload(daemon, receiver)
            figures = warm_up_and_measure(daemon, receiver, load, turn.options.seconds)
            deliveries = receiver.tally().distinct
        return figures | {
            "disk_bytes": daemon.disk_bytes() / deliveries,
            "log_bytes": daemon.log("hookline").stat().st_size / deliveries,
        }

    return scenario


def late_growth(sizes: Sequence[tuple[float, int]], seconds: int) -> float:
    """The greatest size against the greatest in the first three fifths of the load."""
    early = max(size for at, size in sizes if at - sizes[0][0] <= seconds * 0.6)
    return max(size for _, size in sizes) / early


def sustained(turn: Round) -> Figures:
    sizes: list[tuple[float, int]] = []
    seconds = turn.options.sustain
    with run_receiver(turn) as receiver, Hookline(turn) as daemon:

        def note_size() -> None:
            sizes.append((time.monotonic(), daemon.disk_bytes()))

        daemon.launch(["retention.delivered=30s"])
        load = replace(many_endpoints(daemon, receiver), rate=SUSTAINED_RATE)
        figures = warm_up_and_measure(daemon, receiver, load, seconds, note_size)
        return figures | {
            "file_mib": max(size for _, size in sizes) / MIB,
            "late_growth": late_growth(sizes, seconds),
        }
