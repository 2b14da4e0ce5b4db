"""Round after round of mixed work must not make the daemon grow."""

import pytest
from support import NO_BREAKER, QUICK_RETRIES, Reset, Silence, wait_until
from support.crowd import Crowd, post_head
from support.usage import MIB, descriptor_count, memory_bytes

ROUNDS = 60
SETTINGS = {
    **QUICK_RETRIES,
    **NO_BREAKER,
    "policy.default.max_attempts": 2,
    "retention.delivered": "1s",
    "retention.interval": "1s",
}


def drain(daemon):
    wait_until(lambda: daemon.status()["deliveries"]["pending"] == 0, "the backlog to drain")


def deliver_and_fail(daemon, receiver, number):
    """Every round has endpoints of its own, registered and implicit."""
    hanging = daemon.add_endpoint(receiver.url("/hang"), timeout="100ms")["id"]
    events = [{"url": receiver.url(f"/{number}/{n % 50}")} for n in range(500)]
    events += [{"url": receiver.url("/ordered"), "ordering_key": f"{number}"}] * 10
    events += [{"url": receiver.url(path)} for path in ("/500", "/404", "/reset")] * 10
    events += [{"url": receiver.url(host="unknown.test")}, {"endpoint": hanging}] * 3
    daemon.send_batch(events)
    drain(daemon)
    daemon.wait_for_replay(daemon.start_replay(reason="rejected"))
    drain(daemon)
    daemon.delete(f"/v1/endpoints/{hanging}").expect(200, 204)


def operate_and_misbehave(daemon):
    for path in ("events", "deliveries", "dlq", "endpoints", "status"):
        daemon.get(f"/v1/{path}").expect(200)
    daemon.delete("/v1/dlq", all="true").expect(200)
    daemon.reload()
    for body in ("{", '{"payload":1,"url":"x"}') * 10:
        daemon.post("/v1/events", body=body).expect(400, 422)
    with Crowd(daemon) as crowd:
        crowd.join(20, post_head("/v1/events", 1000) + b"{")


@pytest.mark.torture
def test_no_memory_or_descriptor_is_lost(daemons, receiver, report):
    daemon = daemons(SETTINGS)
    for path, reply in {"/500": 500, "/404": 404, "/reset": Reset(), "/hang": Silence()}.items():
        receiver.script(reply, path=path)
    memory, descriptors = [], []
    for number in range(ROUNDS):
        deliver_and_fail(daemon, receiver, number)
        operate_and_misbehave(daemon)
        memory.append(memory_bytes(daemon))
        descriptors.append(descriptor_count(daemon))

    # Caches fill in the first third. Pooled connections come and go, but a leak lifts the least.
    third = ROUNDS // 3
    early, late = (min(memory[start:][:third]) for start in (third, 2 * third))
    few, many = (min(descriptors[start:][:third]) for start in (third, 2 * third))
    assert late - early < MIB, memory
    assert many - few < third // 2, descriptors
    report(
        f"{len(receiver.requests)} requests; from round {third} to {2 * third} and on, "
        f"{early / MIB:.1f} to {late / MIB:.1f} MiB and {few} to {many} descriptors"
    )
