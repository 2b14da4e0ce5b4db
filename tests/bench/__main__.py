"""Runs the chosen scenarios. Progress goes to standard error, the report to standard output."""

import contextlib
import dataclasses
import json
import os
import resource
import signal
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path

from .fixtures import FIXTURES, keeping_fixtures, prepare
from .machine import describe_machine
from .options import EARLIER, BenchError, Options, Round, parse_options
from .report import describe_run, write_report
from .results import Results, number
from .scenarios import GROUPS, SCENARIOS, schedule

# These spoil one round, and the run goes on.
FAILURES = (BenchError, HTTPException, OSError, sqlite3.Error, subprocess.CalledProcessError)


@contextlib.contextmanager
def open_round(name: str, options: Options) -> Iterator[Round]:
    with tempfile.TemporaryDirectory(prefix="hookline-bench-", dir=options.work) as folder:
        os.chmod(folder, 0o755)  # under root, PostgreSQL and nginx run as other users
        os.sync()  # no round pays for the writes of the one before
        yield Round(name, Path(folder), options)


def run_round(name: str, options: Options, results: Results) -> None:
    try:
        with open_round(name, options) as turn:
            figures = SCENARIOS[name.removesuffix(EARLIER)](turn)
    except FAILURES as error:
        results.failures.append(f"{name}: failed: {error}")
        print(results.failures[-1], file=sys.stderr)
        return
    results.rounds.setdefault(name, []).append(figures)
    row = " ".join(f"{figure}={number(value)}" for figure, value in figures.items())
    print(f"{name:<24} {row}", file=sys.stderr)


def run(names: list[str], options: Options) -> int:
    """The raw results are saved after each round, and an interrupted run still reports."""
    facts = describe_machine(options) | describe_run(options)
    results = Results()
    try:
        for name in names:
            run_round(name, options, results)
            raw = json.dumps({"facts": facts, **dataclasses.asdict(results)}, indent=2)
            (options.output / "results.json").write_text(raw + "\n")
    except KeyboardInterrupt:
        results.failures.append("the run was interrupted")
    report = write_report(results, facts)
    (options.output / "report.md").write_text(report)
    print(f"\n{report}", end="")
    return 1 if results.faults() else 0


def prepare_only(names: list[str], options: Options) -> int:
    for name in filter(names.__contains__, FIXTURES):
        with open_round(name, options) as turn:
            prepare(turn)
    return 0


def main() -> int:
    options = parse_options([*SCENARIOS, *GROUPS])
    options.output.mkdir(parents=True, exist_ok=True)
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    names = schedule(options)
    with keeping_fixtures(options):
        return prepare_only(names, options) if options.prepare else run(names, options)


if __name__ == "__main__":
    sys.exit(main())
