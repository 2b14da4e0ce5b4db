"""Runs the chosen scenarios. Progress goes to standard error, the report to standard output."""

import dataclasses
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from .options import BenchError, Figures, Options, Round, parse_options
from .results import Results, number
from .scenarios import GROUPS, SCENARIOS, schedule


def run_round(name: str, options: Options) -> Figures:
    with tempfile.TemporaryDirectory(prefix="hookline-bench-", dir=options.work) as folder:
        os.chmod(folder, 0o755)  # under root, PostgreSQL and nginx run as other users
        os.sync()  # no round pays for the writes of the one before
        return SCENARIOS[name](Round(name, Path(folder), options))


def record_round(name: str, options: Options, results: Results) -> None:
    try:
        figures = run_round(name, options)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        results.failures.append(f"{name}: failed: {error}")
        print(results.failures[-1], file=sys.stderr)
        return
    results.rounds.setdefault(name, []).append(figures)
    row = " ".join(f"{figure}={number(value)}" for figure, value in figures.items())
    print(f"{name:<12} {row}", file=sys.stderr)


def save(options: Options, results: Results) -> None:
    raw = {"options": dataclasses.asdict(options), **dataclasses.asdict(results)}
    (options.output / "results.json").write_text(json.dumps(raw, indent=2, default=str) + "\n")


def main() -> int:
    options = parse_options([*SCENARIOS, *GROUPS])
    options.output.mkdir(parents=True, exist_ok=True)
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    results = Results()
    try:
        for name in schedule(options.scenarios, options.rounds):
            record_round(name, options, results)
            save(options, results)
    except KeyboardInterrupt:
        results.failures.append("the run was interrupted")
    return 1 if results.faults() else 0


if __name__ == "__main__":
    sys.exit(main())
