"""Start-up time and memory with a great backlog behind open breakers."""

import time

from .fixtures import aim_endpoints, check_waiting, prepare
from .options import Figures, Round
from .receiver import run_receiver
from .systems import Hookline

# The default of breaker.max_cooldown.
OPEN_FOR_MS = 5 * 60 * 1000

# A daemon is idle when it uses under a twentieth of a core for this long.
IDLE_S = 0.5


def peak_until_idle(daemon: Hookline) -> float:
    """The greatest PSS. Work that the daemon puts off until it is ready still counts."""
    samples_mib = []

    def is_idle() -> bool:
        before_us = sum(daemon.cpu_us())
        time.sleep(IDLE_S)
        samples_mib.append(daemon.pss_mib())
        return sum(daemon.cpu_us()) - before_us < IDLE_S * 1e6 / 20

    daemon.wait_until("Hookline to be idle", is_idle)
    return max(samples_mib)


def start_up(turn: Round) -> Figures:
    database = prepare(turn)
    with run_receiver(turn) as receiver, Hookline(turn, database) as daemon:
        aim_endpoints(database, receiver, OPEN_FOR_MS)
        ready_s = daemon.launch()
        pss_mib = peak_until_idle(daemon)
        cpu_ms = sum(daemon.cpu_us()) / 1000
        check_waiting(turn, daemon)
        return {
            "start_ms": ready_s * 1000,
            "cpu_ms": cpu_ms,
            "pss_mib": pss_mib,
            "errors": receiver.tally().refused,  # no request may pass an open breaker
        }
