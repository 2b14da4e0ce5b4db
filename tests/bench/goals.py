"""The measures that have a goal, and how each is judged."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .options import EARLIER
from .results import NotMeasured, Results, number
from .throughput import SUSTAINED_RATE

RIVALS = {"bullmq": "BullMQ + Redis", "graphile": "graphile-worker + PostgreSQL"}

# How the report names what a figure is set against.
BASELINES = RIVALS | {
    "base": "one endpoint",
    "unshaped": "with neither",
    "few-1x": "a tenth",
    "all-1x": "a tenth",
    "one-node": "one node",
    "svix-events": "/v1/events",
    "https": "one host",
}

MEMORY_LIMIT_MIB = 128

# The greatest ratios that count as no growth, given the noise in each kind of figure.
FLAT_FILE = 1.05
FLAT_MEMORY = 1.1
FLAT_TIME = 1.5


class Bar(NamedTuple):
    text: str
    is_met: bool


class Judged(NamedTuple):
    figure: str
    against: str
    ratio: float
    must: Bar
    aim: Bar


def at_least(ratio: float, bound: float) -> Bar:
    return Bar(f"≥ {bound:.3g}", ratio >= bound)


def at_most(ratio: float, bound: float) -> Bar:
    return Bar(f"≤ {bound:.3g}", ratio <= bound)


def compare(
    results: Results,
    scenario: str,
    other: str,
    *,
    figure: str,
    unit: str,
    bar: Callable[[float, float], Bar],
    must: float,
    aim: float,
) -> Judged:
    ours, theirs = results.median(scenario, figure), results.median(other, figure)
    ratio = ours / theirs
    against = f"{number(theirs)}{unit} ({BASELINES.get(other, other)})"
    return Judged(f"{number(ours)}{unit}", against, ratio, bar(ratio, must), bar(ratio, aim))


compare_rate = partial(compare, figure="rate", unit="/s", bar=at_least)
compare_cpu = partial(compare, figure="cpu_us", unit=" µs", bar=at_most)
compare_memory = partial(compare, figure="pss_mib", unit=" MiB", bar=at_most)
compare_time = partial(compare, unit=" ms", bar=at_most)


def faster_rival(results: Results) -> str:
    return max(RIVALS, key=lambda rival: results.median(rival, "rate"))


def cpu_against_leaner_rival(traffic: str, must: float, aim: float, results: Results) -> Judged:
    rivals = (f"{rival}-{traffic}" for rival in RIVALS)
    leaner = min(rivals, key=lambda rival: results.median(rival, "cpu_us"))
    return compare_cpu(results, traffic, leaner, must=must, aim=aim)


def share(scenario: str, figure: str, bar: Callable[[float], Bar], results: Results) -> Judged:
    """For a figure that is a ratio already."""
    ratio = results.median(scenario, figure)
    return Judged(f"{ratio:.0%}", "", ratio, bar(ratio), bar(ratio))


def answer_time(results: Results) -> Judged:
    rival = min(RIVALS, key=lambda rival: results.median(rival, "p99_ms"))
    return compare_time(results, "base", rival, figure="p99_ms", must=1 / 2, aim=1 / 4)


def file_growth(results: Results) -> Judged:
    size_mib, growth = (results.median("sustained", name) for name in ("file_mib", "late_growth"))
    kept_up = results.median("sustained", "rate") >= SUSTAINED_RATE * 0.99
    bar = Bar(f"≤ {FLAT_FILE}, at {SUSTAINED_RATE:,}/s", growth <= FLAT_FILE and kept_up)
    earlier = f"{number(size_mib / growth)} MiB (three fifths of the way)"
    return Judged(f"{number(size_mib)} MiB", earlier, growth, bar, bar)


def isolation(results: Results) -> Judged:
    judged = compare_time(results, "crowded", "alone", figure="arrival_p99_ms", must=3, aim=1.5)
    added_ms = results.median("alone", "arrival_p99_ms") * (judged.ratio - 1)
    must = Bar(f"{judged.must.text}, or 20 ms more", judged.must.is_met or added_ms <= 20)
    return judged._replace(must=must)


def memory(kind: str, growth: float, results: Results) -> Judged:
    """`growth` is what the number of active endpoints can explain."""
    large, small = f"{kind}-10x", f"{kind}-1x"
    judged = compare_memory(results, large, small, must=growth, aim=FLAT_MEMORY)
    is_small = results.median(large, "pss_mib") < MEMORY_LIMIT_MIB
    must = Bar(f"{judged.must.text}, under {MEMORY_LIMIT_MIB} MiB", judged.must.is_met and is_small)
    return judged._replace(must=must)


def start_up(kind: str, results: Results) -> Judged:
    large, small = f"{kind}-10x", f"{kind}-1x"
    return compare_time(results, large, small, figure="start_ms", must=3, aim=FLAT_TIME)


GOALS: dict[str, Callable[[Results], Judged]] = {
    "Deliveries a second": lambda r: compare_rate(r, "base", faster_rival(r), must=3, aim=4.5),
    "CPU per event": lambda r: compare_cpu(r, "base", faster_rival(r), must=1 / 4, aim=1 / 6),
    "Memory (PSS)": lambda r: compare_memory(r, "base", faster_rival(r), must=0.1, aim=1 / 15),
    "Hosts that close: sessions resumed": partial(
        share, "resumed", "resumed", partial(at_least, bound=0.9)
    ),
    "Hosts that close: CPU": partial(cpu_against_leaner_rival, "resumed", 1 / 2, 1 / 3),
    "Hosts that close: CPU, against the earlier build": lambda r: compare_cpu(
        r, "resumed", "resumed" + EARLIER, must=0.6, aim=0.35
    ),
    "No resumption: CPU": partial(cpu_against_leaner_rival, "unresumed", 1, 0.7),
    "No resumption: the busiest thread": partial(
        share, "unresumed", "busiest_thread", partial(at_most, bound=0.6)
    ),
    "5,000 hosts that keep connections": lambda r: compare_rate(
        r, "kept", "https", must=0.5, aim=0.8
    ),
    "Distant hosts, against the earlier build": lambda r: compare_rate(
        r, "distant", "distant" + EARLIER, must=2.5, aim=2.5
    ),
    "Spread over 1,000 endpoints": lambda r: compare_rate(r, "spread", "base", must=0.7, aim=0.9),
    "Random idempotency keys": lambda r: compare_rate(r, "keys", "base", must=0.5, aim=0.8),
    "Messages by Svix's API": lambda r: compare_rate(
        r, "svix-messages", "svix-events", must=0.85, aim=0.95
    ),
    "No filter or template": lambda r: compare_rate(r, "unshaped", "base", must=0.9, aim=1),
    "A filter and a template": lambda r: compare_rate(r, "shaped", "unshaped", must=0.8, aim=0.9),
    "Sustained: the file's size": file_growth,
    "p99 to the 202 at saturation": answer_time,
    "A healthy endpoint's p99 to arrival, in a crowd": isolation,
    "Memory, 10,000,000 waiting for 1,000 of 100,000 endpoints": partial(
        memory, "few", FLAT_MEMORY
    ),
    "Memory, 10,000,000 waiting for all 100,000": partial(memory, "all", 10),
    "Start-up, 10,000,000 waiting for 1,000 of 100,000 endpoints": partial(start_up, "few"),
    "Start-up, 10,000,000 waiting for all 100,000": partial(start_up, "all"),
    "One node on PostgreSQL": lambda r: compare_rate(r, "postgres", "graphile", must=1, aim=1),
    "On PostgreSQL, 1,000 endpoints": lambda r: compare_rate(
        r, "postgres-spread", "graphile-spread", must=1.25, aim=2
    ),
    "Three nodes, each short of slots": lambda r: compare_rate(
        r, "three-nodes", "one-node", must=2.5, aim=2.5
    ),
}


def judge(results: Results) -> dict[str, Judged]:
    """Leaves out the goals whose scenarios have no figures."""
    judged = {}
    for title, goal in GOALS.items():
        with contextlib.suppress(NotMeasured):
            judged[title] = goal(results)
    return judged
