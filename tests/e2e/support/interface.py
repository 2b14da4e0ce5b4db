"""Lists what users' programs can rely on, a line for each thing, by trying the running program."""

import re

from .metrics import Scrape
from .openapi import Auditor
from .program import ROOT, run_hookline
from .settings import NO_RETRY_SOON
from .tour import WITH_TOKENS, visit_all
from .wait import wait_until

RELEASED = ROOT / "tests/e2e/upgrades/released.txt"

# HTTP's own, which come and go with a library's version.
PLAIN_HEADERS = {"accept", "connection", "content-length", "date", "host", "transfer-encoding"}

VIEWS = {
    "sqlite": "SELECT v.name AS view, c.name AS name"
    " FROM sqlite_schema AS v, pragma_table_info(v.name) AS c WHERE v.type = 'view'",
    "postgres": "SELECT table_name::text AS view, column_name::text AS name"
    " FROM information_schema.columns JOIN information_schema.views"
    " USING (table_schema, table_name) WHERE table_schema = 'hookline'",
}
PRIVATE_VIEWS = {"delivery_detail"}

# The headers that a producer may send: a value, and the event's field that then shows it.
INTAKE_HEADERS = {
    "Idempotency-Key": ("one", "idempotency_key"),
    "X-Idempotency-Key": ("two", "idempotency_key"),
    "X-Correlation-Id": ("three", "correlation_id"),
    "traceparent": (f"00-{'1' * 32}-{'2' * 16}-01", "traceparent"),
}


def members_of(value, path=""):
    """The path of each member at any depth, such as ".data[].id"."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield f"{path}.{name}"
            if name not in ("payload", "headers"):
                yield from members_of(member, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from members_of(item, f"{path}[]")


def names_of(headers):
    return {name.lower() for name in headers} - PLAIN_HEADERS


class Recorder(Auditor):
    """Keeps a line for each status, header and member of the answers."""

    def __init__(self, client):
        super().__init__(client)
        self.lines = set()

    def _note(self, label, described, answer):
        body = super()._note(label, described, answer)
        if answer.status >= 400:
            label = "any error"
        self.lines.add(f"route {label}")
        self.lines |= {f"answer-header {label} {name}" for name in names_of(answer.headers)}
        if "/openapi.json" not in label:
            self.lines |= {f"answer {label} {path}" for path in members_of(body)}
        return body


def takes(daemon, line):
    """Tries a line such as "parameter GET /v1/dlq since" or "field POST /v1/replays rate"."""
    kind, method, path, name = line.split()
    target = re.sub(r"\{\w+\}", "any", path)

    def answer_to(name):
        if kind == "parameter":
            answer = daemon.request(method, f"{target}?{name}=")
        else:
            body = {name: [[]]}  # Almost no field accepts this value, so little is changed.
            answer = daemon.request(method, target, [body] if path.endswith("/batch") else body)
        return answer.body.decode()

    # A route that ignores unknown names still refuses a known one's value. One that is gone does
    # neither.
    unknown = f"unknown_{kind}"
    if unknown in answer_to("nonsense"):
        return unknown not in answer_to(name)
    return f'"{name}: ' in answer_to(name)


def list_webhooks(daemon, receivers):
    hook, pager = receivers(400), receivers()
    schemes = "standard,hex,github,stripe,ed25519"
    daemon.reload({"alerts.url": pager.url(), "alerts.quiet": "0", "signing.schemes": schemes})
    event = {"url": hook.url(), "type": "order.paid", "payload": 1}
    for name, (value, field) in INTAKE_HEADERS.items():
        receipt = daemon.post("/v1/events", event, headers={name: value}).expect(202)
        if daemon.event(receipt["id"]).get(field) == value:
            yield f"request-header {name.lower()}"
    for request in hook.wait_for(len(INTAKE_HEADERS)):
        yield from (f"webhook-header {name}" for name in names_of(request.headers.as_dict()))
    alert = wait_until(
        lambda: next((it for it in pager.requests if it.json["type"] == "dlq.entries"), None),
        lambda: f"an alert of a dead letter in {[it.json for it in pager.requests]}",
    )
    yield from (f"alert {path}" for path in members_of(alert.json))


def list_metrics(daemon):
    scrape = Scrape(daemon)
    yield from (f"metric {name} {kind}" for name, kind in scrape.types.items())
    yield from (f"label {name} {label}" for name, labels, _ in scrape.samples for label in labels)


def list_daemon(daemons, receivers, store, requests):
    """`requests` are the lines of parameters and fields to try, as nothing else reveals those."""
    daemon = daemons(WITH_TOKENS | NO_RETRY_SOON)
    api = Recorder(daemon)
    visit_all(api, receivers, store)
    lines = api.lines | set(list_webhooks(daemon, receivers)) | set(list_metrics(daemon))
    lines |= {line for line in requests if takes(daemon, line)}
    rows = daemon.sql(VIEWS[store])
    return lines | {f"view {r['view']} {r['name']}" for r in rows if r["view"] not in PRIVATE_VIEWS}


def list_commands():
    for name in re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", run_hookline("--help").stdout, re.M):
        yield f"command {name}"
        text = run_hookline(*name.split(), "--help").stdout
        for letter, flag in re.findall(r"^  (?:(-\w), )?(--[a-z-]+)", text, re.M):
            yield from (f"flag {name} {form}" for form in (letter, flag) if form)


def list_settings(folder, ca):
    """`hookline check` prints every setting but the unset ones of an endpoint, so all are set."""
    client = ca.issue()
    (folder / "all.conf").write_text(
        f"""
        [scheme.NAME]
        header = X-Signature
        signed = {{body}}
        [endpoint.ID]
        url = https://shop.test/hook
        event_types = order.*
        description = The shop
        header.NAME = a
        secret = {"s" * 32}
        signing_key = whsk_{"A" * 43}=
        schemes = hex
        policy = brief
        concurrency = 2
        rate = 30/m
        timeout = 5s
        ca_pem_file = {ca.cert_file}
        client_cert_pem_file = {client.cert_file}
        client_key_pem_file = {client.key_file}
        """
    )
    result = run_hookline("check", "--config", folder / "all.conf")
    assert result.returncode == 0, result.stderr
    for section, body in re.findall(r"^\[(.+)\]\n((?:\w.*\n)*)", result.stdout, re.M):
        yield from (f"setting {section}.{key}" for key in re.findall(r"^(\S+) =", body, re.M))


def read_released(store=None):
    """The released lines. A line that ends in " @STORE" holds only on that store."""
    lines = (line.partition(" @") for line in RELEASED.read_text().splitlines())
    return {line for line, _, only in lines if only in ("", store) and not line.startswith("#")}
