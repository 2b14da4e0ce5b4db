"""The threads that send, and the bound on the connections that they keep."""

import ctypes

import pytest

from support import Hold, wait_until
from support.usage import descriptor_count, proc

pytestmark = pytest.mark.one_store


def sender_runs(daemon):
    """How often each sending thread has been given a core."""
    tasks = sorted(proc(daemon).glob("task/*"))
    senders = [task for task in tasks if (task / "comm").read_text() == "sender\n"]
    return [int((task / "schedstat").read_text().split()[2]) for task in senders]


def send_to_each(daemon, hosts):
    for event_id in daemon.send_batch({"url": host.url()} for host in hosts):
        daemon.wait_for_state(event_id, "delivered")


def test_there_is_a_thread_for_each_core(daemons):
    cores = ctypes.CDLL("libuv.so.1").uv_available_parallelism()
    assert len(sender_runs(daemons())) == cores


def test_few_descriptors_allow_fewer_threads(daemons):
    assert len(sender_runs(daemons({"delivery.threads": 50}, descriptors=256))) == 1


def test_hosts_spread_over_the_threads(daemons, receivers):
    daemon = daemons({"delivery.threads": 3})
    hosts = [receivers() for _ in range(60)]
    send_to_each(daemon, hosts)
    before = sender_runs(daemon)
    send_to_each(daemon, hosts)
    assert [now > then for now, then in zip(sender_runs(daemon), before)] == [True] * 3
    assert [host.connections for host in hosts] == [1] * len(hosts)


def test_more_hosts_than_one_pool_holds_keep_their_connections(daemons, receivers):
    daemon = daemons({"delivery": {"threads": 1, "idle_connections": 514}})  # two pools of 257
    hosts = [receivers() for _ in range(300)]
    for count in (1, 2):
        daemon.send_batch({"url": host.url()} for host in hosts)
        daemon.wait_for_counts(delivered=count * len(hosts))
    assert [host.connections for host in hosts] == [1] * len(hosts)


def test_a_pool_that_falls_out_of_use_is_closed(daemons, receivers):
    daemon = daemons({"delivery": {"threads": 1, "idle_connections": 514}}, shims=["clock"])
    hosts = [receivers() for _ in range(300)]
    send_to_each(daemon, hosts[:1])
    daemon.send_batch({"url": host.url()} for host in hosts[1:])
    daemon.wait_for_counts(delivered=len(hosts))
    assert sum(host.open_count for host in hosts) == len(hosts)

    daemon.age(minutes=3)
    send_to_each(daemon, hosts[:1])  # libcurl tidies only the pool that this is in
    wait_until(lambda: not any(host.open_count for host in hosts[1:]))


def test_idle_connections_keep_to_their_limit(daemons, receivers):
    daemon = daemons({"delivery": {"threads": 2, "idle_connections": 8, "cached_hosts": 4}})
    daemon.wait_for_counts(delivered=0)
    at_rest = descriptor_count(daemon)
    hold = Hold()
    hosts = [receivers(hold) for _ in range(40)]
    daemon.send_batch({"url": host.url()} for host in hosts)
    wait_until(lambda: all(host.requests for host in hosts))
    assert descriptor_count(daemon) >= at_rest + len(hosts)

    hold.release()
    daemon.wait_for_counts(delivered=len(hosts))
    wait_until(lambda: descriptor_count(daemon) <= at_rest + 8)


def test_one_handle_serves_plain_and_secure_hosts_in_turn(trusting, receivers, ca):
    """The sanitized daemon would report a leak as it stops."""
    daemon, hosts = trusting(), [receivers(), receivers(tls=ca.issue())]
    for host in hosts * 2:
        send_to_each(daemon, [host])
    assert [len(host.requests) for host in hosts] == [2, 2]
