"""What a run was asked to do, and the types that every scenario shares."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

Figures = dict[str, float]

# The figures that should be zero.
FAULTS = ("errors", "undelivered", "repeats")

# Ends the name of a scenario that runs the program of --earlier.
EARLIER = "@earlier"


class BenchError(Exception):
    """A round could not be measured."""


@dataclass(frozen=True)
class Options:
    scenarios: list[str]
    rounds: int
    seconds: int
    sustain: int
    shrink: int
    keep: bool
    prepare: bool
    settings: list[str]
    perf: bool
    perf_options: str
    earlier: Path | None
    build: Path
    work: Path

    @property
    def output(self) -> Path:
        return self.build / "bench"


@dataclass(frozen=True)
class Round:
    """One scenario's turn. Its folder is empty at the start and removed at the end."""

    name: str
    folder: Path
    options: Options

    @property
    def program(self) -> Path:
        if self.options.earlier and self.name.endswith(EARLIER):
            return self.options.earlier
        return self.options.build / "hookline"


Scenario = Callable[[Round], Figures]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_options(names: Iterable[str]) -> Options:
    known = list(names)
    parser = argparse.ArgumentParser(
        prog="make bench BENCH=", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("scenarios", nargs="*", help=f"all, unless some are named: {', '.join(known)}")
    add("--rounds", type=positive, default=3, help="the figures are their medians")
    add("--seconds", type=positive, default=3, help="of load in a round")
    add("--sustain", type=positive, default=300, help="seconds of load in `sustained`")
    add("--shrink", type=positive, default=1, help="divide the prepared databases' sizes by this")
    add("--keep", action="store_true", help="keep the prepared databases for the next run")
    add("--prepare", action="store_true", help="only make those databases, and keep them")
    add("--set", dest="settings", action="append", default=[], help="a setting for Hookline")
    add("--perf", action="store_true", help="profile Hookline into BUILD/bench/SCENARIO.perf")
    add("--perf-options", default="-F 2000 -g", help="for `perf record`")
    add("--earlier", type=absolute, help="another build of hookline, to set rates against")
    add("--build", type=absolute, default="build", help="where the programs are")
    add("--work", type=absolute, default="/var/tmp", help="a folder on the disk to measure")
    options = Options(**vars(parser.parse_intermixed_args()))
    for name in options.scenarios:
        if name not in known:
            parser.error(f"there is no scenario {name!r}; choose from {', '.join(known)}")
    return options
