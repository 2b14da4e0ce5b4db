"""Judges real requests and answers by src/web/openapi.json."""

import json
import re

from .node import run_node
from .program import ROOT

DESCRIPTION = json.loads((ROOT / "src/web/openapi.json").read_text(encoding="utf-8"))

OPERATIONS = {
    (method.upper(), path): operation
    for path, item in DESCRIPTION["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}

VALIDATE = """
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

const ajv = new Ajv({ allowUnionTypes: true, strictTypes: false, formats: { binary: true } });
addFormats(ajv);
const schemas = (text) => JSON.parse(text.replaceAll("#/components/schemas/", "api#/$defs/"));
ajv.addSchema({ $id: "api", $defs: schemas(input.schemas) });
const faults = input.checks.flatMap(([label, schema, value]) =>
  ajv.validate(schemas(schema), value) ? [] : [`${label}: ${JSON.stringify(ajv.errors)}`],
);
console.log(JSON.stringify(faults));
"""


def resolve(item):
    """Follows a reference to a shared parameter or response."""
    if "$ref" not in item:
        return item
    kind, name = item["$ref"].split("/")[-2:]
    return DESCRIPTION["components"][kind][name]


def close_members(schema):
    """The description leaves room for new fields. This copy refuses any that it does not name."""
    closed = dict(schema)
    if "properties" in schema:
        closed["properties"] = {name: close(each) for name, each in schema["properties"].items()}
    if "items" in schema:
        closed["items"] = close(schema["items"])
    for word in schema.keys() & {"allOf", "anyOf"}:
        closed[word] = [close_members(part) for part in schema[word]]
    return closed


def close(schema):
    names_fields = schema.keys() & {"$ref", "properties", "allOf", "anyOf"}
    return close_members(schema) | ({"unevaluatedProperties": False} if names_fields else {})


def find_faults(checks):
    """Takes (label, schema, value) triples, and returns a line for each that does not fit."""
    shared = DESCRIPTION["components"]["schemas"]
    data = {
        "schemas": json.dumps({name: close_members(each) for name, each in shared.items()}),
        "checks": [(label, json.dumps(close(schema)), value) for label, schema, value in checks],
    }
    return run_node(VALIDATE, data)


def parameters_of(operation, place):
    """The operation's parameters in "query" or "header", by name."""
    parameters = map(resolve, operation.get("parameters", []))
    return {each["name"]: each for each in parameters if each["in"] == place}


class Auditor:
    """Makes requests, and collects in `checks` what find_faults should say of them."""

    def __init__(self, client):
        self.client = client
        self.checks = []
        self.seen = set()

    def call(self, route, status, fields=None, *, id=None, **options):
        """`route` is as in "GET /v1/events/{id}". Returns the answer's JSON, if it is that."""
        method, path = route.split()
        operation = OPERATIONS[method, path]
        target = re.sub(r"\{\w+\}", lambda _: id, path)
        answer = self.client.request(method, target, fields, **options)
        assert answer.status == status, (route, answer)
        self.seen.add((method, path, str(status)))
        if fields is not None and status < 300:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self.checks.append((f"the body of {route}", schema, fields))
        return self._note(f"{route} {status}", resolve(operation["responses"][str(status)]), answer)

    def _note(self, label, described, answer):
        assert all(name in answer.headers for name in described.get("headers", {})), label
        if "content" not in described:
            assert not answer.body, label
            return None
        media_type = answer.headers.get_content_type()
        content = described["content"].get("*/*") or described["content"][media_type]
        if not media_type.endswith("json"):
            return None
        self.checks.append((label, content["schema"], answer.json))
        return answer.json
