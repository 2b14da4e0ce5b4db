"""HTTPS to thousands of hosts, for Hookline on its default settings and for each rival."""

from typing import NamedTuple

from .load import Load, make_event
from .meter import warm_up_and_measure
from .options import Figures, Round, Scenario
from .receiver import NOT_RESUMING, RESUMING, Receiver, Tls, run_receiver
from .systems import Hookline, Start, System, start_bullmq, start_graphile


class Traffic(NamedTuple):
    title: str
    hosts: int
    path: str  # which chooses the receiver's answer
    tls: Tls
    request_budget: int
    rival_concurrency: int

    def measure(self, system: System, receiver: Receiver) -> Figures:
        events = [make_event(url=receiver.url(self.path, host)) for host in range(self.hosts)]
        load = Load(list(events), request_budget=self.request_budget)
        system.warm_up_s = 3  # for every system, so that each has met all the hosts
        return warm_up_and_measure(system, receiver, load, system.turn.options.seconds)

    def for_hookline(self, turn: Round) -> Figures:
        with run_receiver(turn, self.hosts, self.tls) as receiver:
            with Hookline(turn, is_tuned=False) as daemon:
                daemon.launch_for(receiver)
                return self.measure(daemon, receiver)

    def for_rival(self, start: Start) -> Scenario:
        def scenario(turn: Round) -> Figures:
            with run_receiver(turn, self.hosts, self.tls) as receiver, System(turn) as system:
                system.concurrency = self.rival_concurrency
                start(system, receiver)
                return self.measure(system, receiver)

        return scenario


TRAFFIC = {
    "resumed": Traffic("1,000 hosts that close, and resume", 1000, "/close", RESUMING, 2000, 64),
    "unresumed": Traffic("1,000 that close, and do not", 1000, "/close", NOT_RESUMING, 1500, 64),
    "kept": Traffic("5,000 hosts that keep connections", 5000, "/", RESUMING, 0, 64),
    "distant": Traffic(
        "2,000 hosts that take 200 to 800 ms", 2000, "/distant", RESUMING, 12000, 4096
    ),
}

STARTS = {"bullmq": start_bullmq, "graphile": start_graphile}

SCENARIOS: dict[str, Scenario] = {}
TITLES: dict[str, str] = {}
for name, traffic in TRAFFIC.items():
    for rival, start in STARTS.items():
        SCENARIOS[f"{rival}-{name}"] = traffic.for_rival(start)
        TITLES[f"{rival}-{name}"] = f"{traffic.title}: {rival}"
    SCENARIOS[name] = traffic.for_hookline
    TITLES[name] = traffic.title
