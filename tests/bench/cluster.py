"""Hookline on PostgreSQL: one node against the rival there, and three nodes against one."""

from .load import Load, make_event
from .meter import warm_up_and_measure
from .options import Figures, Round, Scenario
from .receiver import run_receiver
from .systems import Hookline, start_postgres
from .throughput import BATCH, MANY, Workload

# With the receiver's 100 ms, a node can make 640 deliveries a second: far below what its CPU can.
SLOTS_PER_NODE = 64
PARTITIONS = 64


def start_with_server(daemon: Hookline) -> None:
    """The server is one of the daemon's processes, so its CPU and memory count too."""
    daemon.url = f"postgresql://postgres@127.0.0.1:{start_postgres(daemon)}/postgres"


def one_node(workload: Workload) -> Scenario:
    def scenario(turn: Round) -> Figures:
        with run_receiver(turn) as receiver, Hookline(turn) as daemon:
            start_with_server(daemon)
            daemon.launch()
            load = workload(daemon, receiver)
            return warm_up_and_measure(daemon, receiver, load, turn.options.seconds)

    return scenario


def is_balanced(daemon: Hookline, count: int) -> bool:
    shares = [node["partitions"] for node in daemon.call("/v1/status")["nodes"]]
    return len(shares) == count and sum(shares) == PARTITIONS and max(shares) - min(shares) <= 1


def short_of_slots(count: int) -> Scenario:
    """Every event is posted to the first node, whichever one must send it."""

    def scenario(turn: Round) -> Figures:
        settings = [f"delivery.concurrency={SLOTS_PER_NODE}"]
        with run_receiver(turn) as receiver, Hookline(turn) as daemon:
            start_with_server(daemon)
            daemon.launch(settings)
            for number in range(2, count + 1):
                daemon.add_node(f"node-{number}", settings)
            daemon.wait_until("the shares to be even", lambda: is_balanced(daemon, count))

            events = [make_event(url=receiver.url(f"/busy/{number}")) for number in range(MANY)]
            batches: list[object] = [events[at : at + BATCH] for at in range(0, MANY, BATCH)]
            load = Load(batches, "/v1/events/batch", 1, BATCH, request_budget=30)
            return warm_up_and_measure(daemon, receiver, load, turn.options.seconds)

    return scenario
