"""A database in each format ever released must open whole, and its work must get finished."""

import base64
import hmac
import time

import pytest
from support import run_hookline, wait_until
from support.db.upgrade import AUTHORIZATION, SIGNING_KEY, Fixture, format_of, settings_for

FIXTURES = Fixture.all()
SQLITE_SCHEMA = "SELECT type, name, sql FROM sqlite_schema ORDER BY 1, 2"

# The fixtures decide the store.
pytestmark = pytest.mark.sqlite


@pytest.fixture(params=FIXTURES, ids=str)
def fixture(request):
    return request.param


@pytest.fixture
def contents(fixture):
    return fixture.contents


@pytest.fixture
def later_daemons(daemons, receiver, tmp_path, contents):
    """Makes a daemon, not yet started, with its clock a minute after the fixture's making."""

    def make(database=None):
        settings = settings_for(tmp_path, receiver)
        daemon = daemons(settings, database=database, start=False, shims=["clock"])
        daemon.clock.step(seconds=contents["made_at"] + 60 - int(time.time()))
        return daemon

    return make


@pytest.fixture
def upgraded(later_daemons, fixture, postgres):
    daemon = later_daemons(postgres if fixture.store == "postgres" else None)
    fixture.restore(daemon.database)
    return daemon


def ids_of(contents, *kinds):
    return [event["id"] for event in contents["events"] if event["kind"] in kinds]


def assert_signed(request):
    signed = f"{request.event_id}.{request.headers['webhook-timestamp']}.".encode() + request.body
    signature = base64.b64encode(hmac.digest(SIGNING_KEY, signed, "sha256")).decode()
    assert f"v1,{signature}" in request.headers["webhook-signature"].split()


def test_every_earlier_format_has_a_fixture_of_each_store(daemon):
    """Today's migration may change until it is released, and `make fixture` is run then."""
    earlier = range(1, format_of(daemon.database))
    wanted = {Fixture(store, number) for store in ("sqlite", "postgres") for number in earlier}
    assert wanted and wanted <= set(FIXTURES)


def test_an_upgraded_database_has_the_schema_of_a_new_one(
    upgraded, fixture, daemons, postgres_databases, database_cleanup
):
    upgraded.start()
    if fixture.store == "sqlite":
        assert upgraded.sql(SQLITE_SCHEMA) == daemons().sql(SQLITE_SCHEMA)
    else:
        new = daemons(database=database_cleanup.enter_context(postgres_databases.borrow()))
        assert upgraded.database.dump("--schema-only") == new.database.dump("--schema-only")


def test_an_old_database_opens_whole_and_is_finished(upgraded, fixture, receiver, contents):
    assert AUTHORIZATION.encode() not in upgraded.database.contents()
    daemon = upgraded.start()
    due_now = ids_of(contents, "in flight", "replayed")
    enqueued = ids_of(contents, "in the inbox")
    receiver.wait_for_events(enqueued)
    daemon.wait_for_counts(pending=contents["totals"]["pending"] - len(due_now))
    assert daemon.status()["inbox"]["refused"] == (fixture.store == "postgres")
    assert sorted(receiver.event_ids) == due_now + enqueued
    assert [it["event_id"] for it in daemon.get("/v1/dlq").json["data"]] == ids_of(contents, "dead")

    daemon.clock.step(seconds=3590)
    receiver.wait_for_events(ids_of(contents, "retrying", "ordered"))
    assert not set(receiver.event_ids) & set(ids_of(contents, "scheduled", "paused", "dead"))
    daemon.clock.step(seconds=3590)
    daemon.post("/v1/endpoints/paused/resume").expect(200)
    daemon.wait_for_replay(daemon.start_replay(all=True))
    daemon.wait_for_counts(pending=0, delivered=len(contents["events"]))

    owed = {it["id"]: it["body"] for it in contents["events"] if it["kind"] != "delivered"}
    assert sorted((it.event_id, it.body.decode()) for it in receiver.requests) == [*owed.items()]
    ordered = ids_of(contents, "ordered")
    assert [event_id for event_id in receiver.event_ids if event_id in ordered] == ordered
    (retried,) = ids_of(contents, "retrying")
    assert [attempt["status"] for attempt in daemon.delivery(retried)["attempts"]] == [500, 200]
    for request in receiver.requests:
        assert request.headers["Authorization"] == AUTHORIZATION
        assert_signed(request)


@pytest.mark.parametrize("fixture", [it for it in FIXTURES if it.store == "sqlite"], ids=str)
def test_an_old_file_is_copied_to_postgres_and_left_as_it_was(
    upgraded, later_daemons, postgres, receiver, contents
):
    before = upgraded.db.read_bytes()
    result = run_hookline("store", "copy", "--from", upgraded.db, "--to", postgres.url)
    assert result.returncode == 0, result.stderr
    assert upgraded.db.read_bytes() == before

    later_daemons(postgres).start()
    receiver.wait_for_events(ids_of(contents, "in flight", "replayed"))


# The first event passes to a tenant that has no endpoint, and its endpoint to yet another.
MOVED = """
    UPDATE endpoint SET tenant = 'heir', kind = 1, updated_ms = created_ms + 1 WHERE key =
        (SELECT endpoint_key FROM delivery WHERE key = (SELECT min(key) FROM delivery));
    UPDATE event SET tenant = 'only events' WHERE key = (SELECT min(event_key) FROM delivery)"""


@pytest.mark.parametrize("fixture", [it for it in FIXTURES if it.format == 1], ids=str)
def test_each_old_tenant_gets_a_record_and_can_be_erased_alone(upgraded):
    upgraded.database.write(MOVED)
    named = "SELECT tenant FROM event UNION SELECT tenant FROM endpoint WHERE kind <> 3"
    tenants = {row["tenant"] for row in upgraded.sql(named)}
    daemon = upgraded.start()
    wait_until(lambda: daemon.get("/v1/tenants/none").status == 404, "the search to end")
    uids = {it["name"]: it["uid"] for it in daemon.get("/v1/tenants").json["data"]}
    assert uids == {name: None if " " in name else name for name in tenants}

    daemon.cli("tenant", "erase", "heir", "--yes")
    assert daemon.sql("SELECT key FROM endpoint WHERE tenant = 'heir'") == []
    assert daemon.get("/v1/deliveries", tenant="only events").json["data"]
