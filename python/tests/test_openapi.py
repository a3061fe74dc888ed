"""Holds the client's types against the description that a live server gives."""

import copy
import dataclasses
import http.client
import json
import types
import typing
from collections.abc import Sequence
from contextlib import closing
from urllib.parse import urlsplit

import pytest

import sandpit

pytest_plugins = ["client_fixtures"]

REQUESTS = {
    name: getattr(sandpit, name)
    for name in ("RunRequest", "TestRequest", "Program", "File", "Case")
}
REPLIES = {
    **{
        name: getattr(sandpit, name)
        for name in ("Result", "TestResult", "CaseResult", "FileInfo", "Upload", "Language")
    },
    "Session": sandpit.SessionInfo,
}
TYPES = {**REQUESTS, **REPLIES, "Status": sandpit.Status, "Verdict": sandpit.Verdict}
SCALARS = {"string": str, "integer": int, "number": float, "boolean": bool}


@pytest.fixture(scope="module")
def schemas(pit):
    with closing(http.client.HTTPConnection(urlsplit(pit.url).netloc)) as connection:
        connection.request("GET", "/openapi.json")
        return json.load(connection.getresponse())["components"]["schemas"]


def members(hint):
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return set(typing.get_args(hint) if is_union else [hint]) - {type(None)}


def fits(hint, schema, in_request):
    """A request's field may take more forms than the API's, which the client converts."""
    if "$ref" in schema:
        return members(hint) == {TYPES[schema["$ref"].rpartition("/")[2]]}
    if "type" not in schema:
        return hint is typing.Any
    if hint is typing.Any:
        return in_request and schema.get("description", "").startswith("JSON text")

    def is_form(form):
        if "enum" in schema:
            return set(typing.get_args(form)) == set(schema["enum"])
        if schema["type"] == "array":
            is_list = typing.get_origin(form) in (list, Sequence)
            return is_list and fits(typing.get_args(form)[0], schema["items"], in_request)
        return form is SCALARS[schema["type"]]

    return (any if in_request else all)(map(is_form, members(hint)))


def flatten(schemas, schema):
    if "$ref" in schema:
        return flatten(schemas, schemas[schema["$ref"].rpartition("/")[2]])
    properties, required = dict(schema.get("properties", {})), set(schema.get("required", []))
    for part in schema.get("allOf", []):
        more, more_required = flatten(schemas, part)
        properties, required = properties | more, required | more_required
    return properties, required


def required_of(kind):
    if not dataclasses.is_dataclass(kind):
        return set(kind.__required_keys__)
    fields = dataclasses.fields(kind)
    return {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}


def differences(schemas):
    # Events is text, and Error's fields are checked below.
    found = set(schemas) ^ {*TYPES, "Events", "Error"}
    found |= {name for name in ("Status", "Verdict") if not fits(TYPES[name], schemas[name], False)}
    for name, kind in (REQUESTS | REPLIES).items():
        hints = typing.get_type_hints(kind)
        properties, required = flatten(schemas, schemas[name])
        wrong = (hints.keys() ^ properties.keys()) | (required_of(kind) ^ required)
        shared = hints.keys() & properties.keys()
        wrong |= {key for key in shared if not fits(hints[key], properties[key], name in REQUESTS)}
        found |= {f"{name}.{key}" for key in wrong}
    error = schemas["Error"]["properties"]
    return found | {f"Error.{key}" for key in error if not hasattr(sandpit.RequestError, key)}


def test_the_types_are_the_servers(schemas):
    assert differences(schemas) == set()


CHANGES = {
    "RunRequest.gpus": lambda s: s["RunRequest"]["properties"].update(gpus={"type": "integer"}),
    "TestRequest.stdin": lambda s: s["TestRequest"]["properties"].pop("stdin"),
    "TestRequest.compare": lambda s: s["TestRequest"]["properties"]["compare"]["enum"].pop(),
    "Case.args": lambda s: s["Case"]["properties"]["args"]["items"].update(type="integer"),
    "FileInfo.size": lambda s: s["FileInfo"]["properties"]["size"].update(type="string"),
    "TestResult.passed": lambda s: s["TestResult"]["required"].remove("passed"),
    "CaseResult.name": lambda s: s["CaseResult"]["allOf"][1]["properties"].pop("name"),
    "Status": lambda s: s["Status"]["enum"].append("paused"),
    "Quota": lambda s: s.update(Quota={}),
}


@pytest.mark.parametrize("place", CHANGES)
def test_a_difference_is_found(schemas, place):
    changed = copy.deepcopy(schemas)
    CHANGES[place](changed)
    assert differences(changed) == {place}
