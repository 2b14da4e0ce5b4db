"""Writes the results as Markdown. A row whose scenarios have no figures is left out."""

import contextlib
from collections.abc import Iterable, Iterator

from .big_requests import MEASURES
from .crowds import CASES
from .goals import FLAT_TIME, RIVALS, Bar, at_most, judge
from .history import EVENTS, PAGES
from .many_hosts import TITLES
from .options import EARLIER, Options
from .queries import QUERIES
from .results import NotMeasured, Results, number

Row = list[str]

RATES = {
    **RIVALS,
    "nginx": "nginx as a relay, storing nothing",
    "base": "Hookline, one endpoint",
    "spread": "1,000 endpoints",
    "keys": "Random idempotency keys",
    "svix-events": "Random keys, for an endpoint with Svix's headers",
    "svix-messages": "The same, as messages by Svix's API",
    "sustained": "Sustained at a fixed rate, with retention",
    "hosts": "1,000 distinct hosts",
    "https": "HTTPS to one host",
    **TITLES,
    "fan-out": "Fan-out to 10",
    "unshaped": "Fan-out to one endpoint",
    "shaped": "The same, with a filter and a template",
    "batch": "Batches of 100",
    "large": "25 KiB payloads",
    "single": "One connection",
    "slow-sync": "2 ms added to each sync",
    "graphile-spread": "graphile-worker, 1,000 endpoints",
    "postgres": "On PostgreSQL, one endpoint",
    "postgres-spread": "On PostgreSQL, 1,000 endpoints",
    "postgres-keys": "On PostgreSQL, random idempotency keys",
}
RATE_COLUMNS = {"cpu_us": "CPU µs each", "pss_mib": "PSS MiB", "p99_ms": "p99 to the answer, ms"}


def section(title: str, header: Row, rows: Iterable[Row]) -> str:
    head, *body = (f"| {' | '.join(row)} |\n" for row in (header, *rows))
    rule = "|---" * len(header) + "|\n"
    return f"### {title}\n\n{head}{rule}{''.join(body)}\n" if body else ""


def verdict(bar: Bar) -> Row:
    return [bar.text, "yes" if bar.is_met else "**no**"]


def goal_rows(results: Results) -> Iterator[Row]:
    for title, (figure, against, ratio, must, aim) in judge(results).items():
        yield [title, figure, against, f"{ratio:#.3g}", *verdict(must), *verdict(aim)]


def share(results: Results, scenario: str, whole: str) -> str:
    return f"{results.median(scenario, 'rate') / results.median(whole, 'rate'):.0%}"


def rate_rows(results: Results) -> Iterator[Row]:
    titles: dict[str, str] = {}
    for name, title in RATES.items():
        titles |= {name: title, name + EARLIER: f"{title}: the earlier build"}
    for name in [name for name in titles if name in results.rounds]:
        rates = results.values(name, "rate")
        yield [
            titles[name],
            number(results.median(name, "rate")),
            f"{number(min(rates))} to {number(max(rates))}",
            share(results, name, "base") if "base" in results.rounds else "",
            *(number(results.median(name, figure)) for figure in RATE_COLUMNS),
        ]


def other_rows(results: Results) -> Iterator[Row]:
    with contextlib.suppress(NotMeasured):
        yield ["Share of the nginx relay's rate", share(results, "base", "nginx")]
    with contextlib.suppress(NotMeasured):
        yield ["Disk bytes per event: database", number(results.median("base", "disk_bytes"))]
        yield ["Disk bytes per event: log", number(results.median("base", "log_bytes"))]


def query_rows(results: Results) -> Iterator[Row]:
    with contextlib.suppress(NotMeasured):
        for figure, query in QUERIES.items():
            small, large = (results.median(name, figure) for name in ("history-1x", "history-10x"))
            cells = (f"{number(small)} ms", f"{number(large)} ms", f"{large / small:#.3g}")
            yield [query.title, *cells, *verdict(at_most(large / small, FLAT_TIME))]


def tenant_rows(results: Results) -> Iterator[Row]:
    limits = {figure: (title, 20.0) for figure, (title, _) in PAGES.items()}
    limits["busy_status_ms"] = ("Status, beside four searches", 20)
    limits["start_ms"] = ("Serving after an upgrade", 10_000)
    with contextlib.suppress(NotMeasured):
        for figure, (title, must) in limits.items():
            small, large = (results.median(name, figure) for name in EVENTS)
            cells = (f"{number(small)} ms", f"{number(large)} ms", f"{large / small:#.3g}")
            yield [title, *cells, *verdict(Bar(f"< {number(must)} ms", large < must))]
        small, large = (results.median(name, "index_s") for name in EVENTS)
        cells = (f"{number(small)} s", f"{number(large)} s", f"{large / small:#.3g}")
        yield ["Building the index", *cells, "", ""]


def crowd_rows(results: Results) -> Iterator[Row]:
    for name in filter(results.rounds.__contains__, CASES):
        title, _, must, figure = CASES[name]
        value = results.median(name, figure)
        if figure == "in_flight":
            bar = Bar(f"≥ {number(must)}", value >= must)
            yield [title, f"{number(value)} at once", *verdict(bar)]
        else:
            bar = Bar(f"< {number(must)} ms", value < must)
            yield [title, f"{number(value)} ms", *verdict(bar)]


def big_request_rows(results: Results) -> Iterator[Row]:
    for title, scenario, figure, bound, is_upper_bound in MEASURES:
        with contextlib.suppress(NotMeasured):
            value = results.median(scenario, figure)
            is_met = value <= bound if is_upper_bound else value >= bound
            bar = Bar(f"{'≤' if is_upper_bound else '≥'} {number(bound)}", is_met)
            yield [title, number(value), *verdict(bar)]


def describe_run(options: Options) -> dict[str, str]:
    facts = {"Rounds": f"{options.rounds}, with {options.seconds} s of load"}
    facts["Sustained load"] = f"{options.sustain} s"
    if options.shrink > 1:
        facts["Prepared databases"] = f"**1/{options.shrink} of the stated sizes**"
    if options.settings:
        facts["Further settings"] = ", ".join(options.settings)
    if options.perf:
        facts["Profiler"] = "**running**"
    return facts


def write_report(results: Results, facts: dict[str, str]) -> str:
    goals = ["Measure", "Hookline", "Against", "Ratio", "Must", "Met", "Aim", "Met"]
    rates = ["Scenario", "Deliveries/s", "Range", "Of one endpoint's", *RATE_COLUMNS.values()]
    queries = ["Query", "100,000 events", "1,000,000 events", "Ratio", "Must", "Met"]
    tenant = ["Measure", "200,000 events", "2,000,000 events", "Ratio", "Must", "Met"]
    faults = "".join(f"- {fault}\n" for fault in results.faults())
    return (
        section("Goals", goals, goal_rows(results))
        + section("Rates", rates, rate_rows(results))
        + section("Other figures", ["Measure", "Hookline"], other_rows(results))
        + section("Crowds", ["Case", "Longest wait", "Must", "Met"], crowd_rows(results))
        + section("Big requests", ["Measure", "Hookline", "Must", "Met"], big_request_rows(results))
        + section("Queries as history grows", queries, query_rows(results))
        + section("One tenant among many", tenant, tenant_rows(results))
        + section("Machine and run", ["Item", "Value"], map(list, facts.items()))
        + "### Faults\n\n"
        + (faults or "No errors, undelivered events or repeats.\n")
    )
