"""Writes upgrades/released.txt, the list of what the program in HOOKLINE_BUILD offers its users.

Run it with `make released` on the commit of a release, once the tests pass there.
"""

import contextlib
import tempfile
from pathlib import Path

from support import CertificateAuthority, Daemon, Receiver, interface
from support.db.postgres import PostgresDatabases
from support.db.postgres_server import Server

HEADING = "# What the last release offers, as found by `make released`. No line may cease to hold."


def described_requests(description):
    """The query parameters and the fields of bodies that an OpenAPI description names."""

    def follow(item):
        if "$ref" not in item:
            return item
        kind, name = item["$ref"].split("/")[-2:]
        return description["components"][kind][name]

    def fields_of(schema):
        schema = follow(schema.get("items", schema))
        return set(schema.get("properties", {})).union(*map(fields_of, schema.get("allOf", [])))

    for path, item in description["paths"].items():
        for method in item.keys() - {"parameters"}:
            route, operation = f"{method.upper()} {path}", item[method]
            for parameter in map(follow, operation.get("parameters", [])):
                if parameter["in"] == "query":
                    yield f"parameter {route} {parameter['name']}"
            bodies = operation.get("requestBody", {}).get("content", {})
            if "application/json" in bodies:
                schema = bodies["application/json"]["schema"]
                yield from (f"field {route} {name}" for name in fields_of(schema))


def list_on(store, folder, database=None):
    with contextlib.ExitStack() as stack:

        def daemons(settings, name=store, database=database):
            daemon = Daemon(folder / name, settings, database=database).start()
            stack.callback(daemon.stop)
            return daemon

        def receivers(*replies, **options):
            return stack.enter_context(contextlib.closing(Receiver(*replies, **options)))

        description = daemons({}, f"{store}-description", None).get("/openapi.json").expect(200)
        requests = set(described_requests(description))
        lines = interface.list_daemon(daemons, receivers, store, requests)
        assert requests <= lines, f"described but not taken: {requests - lines}"
        return lines


def main():
    with tempfile.TemporaryDirectory() as name, Server() as server:
        folder = Path(name)
        sqlite = list_on("sqlite", folder)
        postgres = list_on("postgres", folder, PostgresDatabases(server.folder).create())
        lines = sqlite & postgres
        lines |= {f"{line} @sqlite" for line in sqlite - postgres}
        lines |= {f"{line} @postgres" for line in postgres - sqlite}
        lines.update(interface.list_commands())
        lines.update(interface.list_settings(folder, CertificateAuthority(folder / "ca")))
    interface.RELEASED.write_text("\n".join([HEADING, *sorted(lines), ""]))
    print(f"wrote {len(lines)} lines to {interface.RELEASED}")


if __name__ == "__main__":
    main()
