"""Puts a system under load, waits for the last delivery, and says what that took."""

import time
from collections.abc import Callable

from .load import WATCH_INTERVAL_S, Load
from .options import FAULTS, BenchError, Figures
from .processes import TICK_US
from .receiver import Receiver
from .systems import System

# With no arrival for this long, what is missing counts as undelivered.
STALL_S = 15

# wrk abandons its last requests, which may be delivered all the same; this is the wait for them.
QUIET_S = 0.2


def drain(system: System, receiver: Receiver, distinct: float, watch: Callable[[], None]) -> None:
    started = watched = time.monotonic()
    while True:
        time.sleep(0.05)
        tally, now = receiver.tally(), time.monotonic()
        silence_s = now - max(started, tally.last_arrival_us / 1e6)
        seems_done = tally.distinct >= distinct and silence_s > QUIET_S
        if (seems_done and system.unfinished() == 0) or silence_s > STALL_S:
            return
        if now - watched > WATCH_INTERVAL_S:
            watched = now
            watch()


def measure(
    system: System,
    receiver: Receiver,
    load: Load,
    seconds: int,
    also_watch: Callable[[], None] = lambda: None,
) -> Figures:
    pss_mib = []

    def watch() -> None:
        system.check()
        pss_mib.append(system.pss_mib())
        also_watch()

    before, cpu_before, threads_before = receiver.tally(), system.cpu_us(), system.thread_ticks()
    posted = load.post(system.folder, system.port, seconds, watch)
    owed = posted["accepted"] * load.deliveries_per_request
    drain(system, receiver, before.distinct + owed, watch)
    after, cpu_after = receiver.tally(), system.cpu_us()
    busiest_us = max((system.thread_ticks() - threads_before).values(), default=0) * TICK_US
    watch()

    delivered = after.distinct - before.distinct
    if delivered == 0:
        raise BenchError(f"none of {owed:.0f} deliveries arrived")
    user_us, system_us = ((end - start) / delivered for start, end in zip(cpu_before, cpu_after))
    connections = after.connections - before.connections
    elapsed_us = after.last_arrival_us - posted["started_us"]
    return {
        "rate": delivered / elapsed_us * 1e6,
        "cpu_us": user_us + system_us,
        "user_us": user_us,
        "busiest_thread": busiest_us / delivered / (user_us + system_us),
        "pss_mib": max(pss_mib),
        "p50_ms": posted["p50_us"] / 1000,
        "p99_ms": posted["p99_us"] / 1000,
        "drain_s": max(0, elapsed_us - posted["duration_us"]) / 1e6,
        "delivered": delivered,
        "connections": connections,
        "resumed": (after.resumed - before.resumed) / max(connections, 1),
        "errors": posted["errors"],
        "undelivered": max(owed - delivered, system.unfinished()),
        "repeats": after.repeats - before.repeats,
    }


def warm_up_and_measure(
    system: System,
    receiver: Receiver,
    load: Load,
    seconds: int,
    also_watch: Callable[[], None] = lambda: None,
) -> Figures:
    """A fault during the warm-up counts too."""
    warm_up = measure(system, receiver, load, min(system.warm_up_s, seconds))
    with system.profiled():
        figures = measure(system, receiver, load, seconds, also_watch)
    return figures | {name: figures[name] + warm_up[name] for name in FAULTS}
