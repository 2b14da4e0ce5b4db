"""Every scenario, in the order of a round."""

from . import big_requests, cluster, crowds, history, isolation, many_hosts, queries, scale, svix
from . import throughput
from .options import EARLIER, Options, Scenario
from .receiver import RESUMING
from .systems import start_bullmq, start_graphile, start_nginx
from .throughput import hookline, rival

SCENARIOS: dict[str, Scenario] = {
    "bullmq": rival(start_bullmq),
    "graphile": rival(start_graphile),
    "nginx": rival(start_nginx),
    "base": hookline(throughput.one_endpoint),
    "spread": hookline(throughput.many_endpoints),
    "keys": hookline(throughput.random_keys),
    **svix.SCENARIOS,
    "hosts": hookline(throughput.many_hosts, hosts=throughput.MANY),
    "https": hookline(throughput.one_endpoint, tls=RESUMING),
    **many_hosts.SCENARIOS,
    "fan-out": hookline(throughput.fan_out),
    "unshaped": hookline(throughput.unshaped),
    "shaped": hookline(throughput.shaped),
    "batch": hookline(throughput.batches),
    "large": hookline(throughput.large_payloads),
    "single": hookline(throughput.one_connection),
    "slow-sync": hookline(throughput.one_endpoint, preload="slow_sync.so"),
    "graphile-spread": rival(start_graphile, throughput.many_endpoints),
    "postgres": cluster.one_node(throughput.one_endpoint),
    "postgres-spread": cluster.one_node(throughput.many_endpoints),
    "postgres-keys": cluster.one_node(throughput.random_keys),
    "one-node": cluster.short_of_slots(1),
    "three-nodes": cluster.short_of_slots(3),
    "alone": isolation.alone,
    "crowded": isolation.crowded,
    **{name: case.scenario for name, case in crowds.CASES.items()},
    **big_requests.SCENARIOS,
    "few-1x": scale.start_up,
    "few-10x": scale.start_up,
    "all-1x": scale.start_up,
    "all-10x": scale.start_up,
    "history-1x": queries.time_queries,
    "history-10x": queries.time_queries,
    **dict.fromkeys(history.EVENTS, history.upgrade_and_list),
    "sustained": throughput.sustained,
}

# Long enough to be their own average. They run once, after the rounds.
RUN_ONCE = ["sustained"]

JUDGED_AGAINST_BASE = ["spread", "keys"]

# With --earlier, these run for both programs.
COMPARED = ["base", "spread", "https", *many_hosts.TRAFFIC, "postgres", "postgres-spread"]

# Names that stand for several scenarios.
GROUPS = {
    "rivals": ["bullmq", "graphile", "base"],
    "tls": ["https", *many_hosts.SCENARIOS],
    "cluster": [
        "graphile",
        "postgres",
        "graphile-spread",
        "postgres-spread",
        "one-node",
        "three-nodes",
    ],
    "shaping": ["base", "unshaped", "shaped"],
    "isolation": ["alone", "crowded"],
    "crowds": list(crowds.CASES),
    "big": list(big_requests.SCENARIOS),
    "scale": ["few-1x", "few-10x", "all-1x", "all-10x"],
    "queries": ["history-1x", "history-10x"],
    "tenant": list(history.EVENTS),
    "svix": list(svix.SCENARIOS),
    "short": [name for name in SCENARIOS if name not in RUN_ONCE],
}


def schedule(options: Options) -> list[str]:
    """Interleaved, so that a machine's changing speed reaches every system alike."""
    names = options.scenarios or SCENARIOS
    chosen = {member for name in names for member in GROUPS.get(name, [name])}
    if chosen & set(JUDGED_AGAINST_BASE):
        chosen.add("base")
    repeated = []
    for name in SCENARIOS:
        if name in chosen and name not in RUN_ONCE:
            repeated += [name + EARLIER, name] if options.earlier and name in COMPARED else [name]
    return repeated * options.rounds + [name for name in RUN_ONCE if name in chosen]
