"""A healthy endpoint's latency, alone and in a crowd of slow and dead ones."""

import shutil
import statistics

from .fixtures import aim_endpoints, check_waiting, prepare
from .load import TIME_OF_SENDING, Load, make_event, make_payload
from .meter import measure
from .options import FAULTS, BenchError, Figures, Round
from .receiver import Receiver, run_receiver
from .systems import Hookline

SLOW_ENDPOINTS = 200

# Added to the load's length, so that it covers the slow endpoints' first answers and what follows.
SLOW_ANSWER_S = 5


def time_healthy_endpoint(daemon: Hookline, receiver: Receiver, seconds: int) -> Figures:
    """Far below saturation: at most 800 events a second."""
    event = make_event(make_payload(sent_us=TIME_OF_SENDING), url=receiver.url("/timed"))
    before = receiver.tally()
    figures = measure(daemon, receiver, Load([event], connections=8, pause_ms=10), seconds)
    percentiles_us = statistics.quantiles(receiver.latencies_us(since=before), n=100)
    return {
        "arrival_p50_ms": percentiles_us[49] / 1000,
        "arrival_p99_ms": percentiles_us[98] / 1000,
        **{name: figures[name] for name in ("delivered", *FAULTS)},
    }


def alone(turn: Round) -> Figures:
    with run_receiver(turn) as receiver, Hookline(turn) as daemon:
        daemon.launch()
        time_healthy_endpoint(daemon, receiver, daemon.warm_up_s)
        return time_healthy_endpoint(daemon, receiver, turn.options.seconds + SLOW_ANSWER_S)


def crowded(turn: Round) -> Figures:
    fixture = prepare(turn)
    seconds = turn.options.seconds + SLOW_ANSWER_S
    with run_receiver(turn, hosts=1 + SLOW_ENDPOINTS) as receiver, Hookline(turn) as daemon:
        shutil.copy(fixture, daemon.database)
        aim_endpoints(daemon.database, receiver)
        daemon.is_meant_to_drain = False
        daemon.launch()
        time_healthy_endpoint(daemon, receiver, daemon.warm_up_s)

        # Enough that none of them runs dry, whatever share of the slots they get.
        slow = [make_event(url=receiver.url("/slow", 1 + host)) for host in range(SLOW_ENDPOINTS)]
        for _ in range(2 * seconds):
            daemon.call("/v1/events/batch", slow)
        figures = time_healthy_endpoint(daemon, receiver, seconds)

        check_waiting(turn, daemon)
        tally = receiver.tally()
        if tally.held < SLOW_ENDPOINTS or tally.refused == 0:
            raise BenchError(f"the slow and dead endpoints were not all tried: {tally}")
        return figures | {"slow_requests": tally.held, "dead_requests": tally.refused}
