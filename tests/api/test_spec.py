import json

import jsonschema
import pytest
from openapi_spec_validator import validate

from rundelta.api.spec import spec_json
from support.files import verdicts

SPEC = json.loads(spec_json())


def check(value, schema):
    jsonschema.validate(value, schema | {"components": SPEC["components"]})


def test_the_spec_is_valid_and_served(shared_daemon):
    validate(SPEC)
    assert shared_daemon.get("/openapi.json") == SPEC


def test_every_field_and_parameter_is_described():
    for name, schema in SPEC["components"]["schemas"].items():
        for field, member in schema["properties"].items():
            assert member.get("description"), f"{name}.{field}"
    for operation in (operation for path in SPEC["paths"].values() for operation in path.values()):
        assert operation["summary"]
        assert all(parameter["description"] for parameter in operation["parameters"])


def test_every_example_fits_its_schema():
    operations = [operation for path in SPEC["paths"].values() for operation in path.values()]
    parts = [part for each in operations for part in (*each["responses"].values(), each.get("requestBody", {}))]
    bodies = {json.dumps(body) for part in parts for body in part.get("content", {}).values() if "example" in body}
    assert len(bodies) > 15
    for body in map(json.loads, bodies):
        check(body["example"], body["schema"])


BOTH = "/compare/{baseline}/{candidate}"


@pytest.mark.parametrize(
    ("path", "parameters"),
    [
        ("/health", {}),
        ("/runs", {}),
        ("/runs/{run}", {}),
        ("/runs/{run}/items", {}),
        ("/compare/{candidate}", {}),
        (BOTH, {}),
        (BOTH + "/pairs", {}),
        (BOTH + "/diff", {}),
        (BOTH + "/deltas", {"by": "input"}),
        (BOTH + "/case", {"key": "c0"}),
        (BOTH + "/gate", {"fail_on": "regression"}),
        ("/suites", {}),
        ("/suites/{suite}/trend", {}),
        ("/suites/{suite}/flaky", {}),
        ("/suites/{suite}/cases", {}),
        ("/suites/{suite}/changes", {}),
        ("/show", {}),
    ],
)
def test_real_replies_fit_their_schemas(runs, path, parameters):
    runs.write("a.ndjson", verdicts("PPF", input="q", output="one two", grade="A", cost_usd=1) + verdicts("F"))
    runs.write("b.ndjson", verdicts("FP-P", input="q", output="one three", grade="B", cost_usd=2))
    names = {"run": runs.ref("a"), "baseline": runs.ref("a"), "candidate": runs.ref("b"), "suite": runs.name}
    reply = runs.daemon.get(path.format(**names), **parameters)
    check(reply, SPEC["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"])
