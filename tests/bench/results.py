"""The figures of every round, and their medians."""

import statistics
from dataclasses import dataclass, field

from .options import FAULTS, Figures


class NotMeasured(Exception):
    """A figure belongs to a scenario that was left out, or that failed."""


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    digits = 0 if value >= 100 or value == int(value) else 1 if value >= 10 else 2
    return f"{value:,.{digits}f}"


@dataclass
class Results:
    rounds: dict[str, list[Figures]] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def values(self, scenario: str, figure: str) -> list[float]:
        if scenario not in self.rounds:
            raise NotMeasured(scenario)
        return [figures[figure] for figures in self.rounds[scenario]]

    def median(self, scenario: str, figure: str) -> float:
        return statistics.median(self.values(scenario, figure))

    def faults(self) -> list[str]:
        """Summed over the rounds, since a median would hide one bad round."""
        return self.failures + [
            f"{scenario}: {fault}: {number(total)}"
            for scenario, rounds in self.rounds.items()
            for fault in FAULTS
            if (total := sum(figures.get(fault, 0) for figures in rounds))
        ]
