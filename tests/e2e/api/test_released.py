"""Nothing that has been released disappears. upgrades/released.txt is the list."""

from support import interface

OFFLINE = ("command ", "flag ", "setting ")


def test_the_daemon_keeps_its_routes_fields_headers_metrics_and_views(daemons, receivers, store):
    released = {line for line in interface.read_released(store) if not line.startswith(OFFLINE)}
    requests = {line for line in released if line.startswith(("parameter ", "field "))}
    assert "field POST /v1/events payload" in requests
    assert sorted(released - interface.list_daemon(daemons, receivers, store, requests)) == []


def test_the_program_keeps_its_commands_flags_and_settings(tmp_path, ca):
    released = {line for line in interface.read_released() if line.startswith(OFFLINE)}
    assert "setting server.listen" in released
    present = {*interface.list_commands(), *interface.list_settings(tmp_path, ca)}
    assert sorted(released - present) == []


def test_a_name_that_is_not_taken_is_noticed(daemon):
    assert interface.takes(daemon, "field PATCH /v1/endpoints/{id} rate")
    assert not interface.takes(daemon, "field PATCH /v1/endpoints/{id} colour")
    assert interface.takes(daemon, "field POST /v1/endpoints/{id}/test type")
    assert not interface.takes(daemon, "field POST /v1/endpoints/{id}/test colour")
    assert not interface.takes(daemon, "parameter GET /v1/dlq colour")
    assert not interface.takes(daemon, "parameter GET /v1/nowhere since")
