"""Reads /metrics."""

import json
import re

from .wait import wait_until

SAMPLE = re.compile(r"^(\w+)(\{.*\})? (\S+)$", re.MULTILINE)
LABEL = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')


class Scrape:
    """`text`, `types` by metric, and `samples` as (name, labels, value)."""

    def __init__(self, client):
        response = client.get("/metrics")
        assert response.status == 200, response
        self.text = response.text
        self.types = dict(re.findall(r"^# TYPE (\w+) (\w+)$", self.text, re.MULTILINE))
        self.samples = [
            (name, {key: json.loads(text) for key, text in LABEL.findall(labels)}, float(value))
            for name, labels, value in SAMPLE.findall(self.text)
        ]

    def total(self, name, **wanted):
        """The sum of the matching samples of `hookline_NAME`."""
        return sum(value for labels, value in self._of(name) if wanted.items() <= labels.items())

    def by(self, name, label):
        """The totals that are not zero, by this label's value."""
        values = {labels[label] for labels, value in self._of(name) if value}
        return {value: self.total(name, **{label: value}) for value in values}

    def _of(self, name):
        found = [sample[1:] for sample in self.samples if sample[0] == f"hookline_{name}"]
        assert found or f"hookline_{name}" in self.types, f"there is no metric {name}"
        return found


def wait_for_scrape(client, condition):
    return wait_until(
        lambda: condition(scrape := Scrape(client)) and scrape,
        lambda: f"a change in\n{Scrape(client).text}",
    )
