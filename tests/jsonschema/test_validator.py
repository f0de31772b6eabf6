import collections
import json
import random
import re

import jsonschema
import pytest

from mcp_wsgi import ConfigurationError
from mcp_wsgi.schema import compile_schema, object_schema
from tests.support import places
from tests.support.generators import json_schema, json_value, mutated

DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("suite", "stamp", "expected"),
    [
        ("json-schema-suite", {}, {"right": 1206, "refused": 93}),
        ("json-schema-suite-draft7", {"$schema": DRAFT_7}, {"right": 900, "refused": 27}),
    ],
)
def test_the_official_suite_gets_no_wrong_verdict(suite, stamp, expected):
    tally, wrong = collections.Counter(), []
    for path in sorted(places.data(suite).glob("*.json")):
        for group in json.loads(path.read_text("utf-8")):
            try:
                schema = group["schema"]
                validate = compile_schema(stamp | schema if type(schema) is dict else schema)
            except ConfigurationError:
                tally["refused"] += len(group["tests"])
                continue
            for case in group["tests"]:
                if (validate(case["data"]) == []) == case["valid"]:
                    tally["right"] += 1
                else:
                    wrong.append((path.name, group["description"], case["description"]))
    assert wrong == []
    assert tally == expected


@pytest.mark.parametrize("seed", range(8))
def test_verdicts_agree_with_jsonschema(seed):
    generator, verdicts = random.Random(seed), collections.Counter()
    for _ in range(120):
        body = json_schema(generator, references=["#/$defs/shared"])
        schema = {"allOf": [body], "$defs": {"shared": json_schema(generator, 1)}}
        ours, theirs = compile_schema(schema), jsonschema.Draft202012Validator(schema)
        for _ in range(15):
            value = json_value(generator, 2)
            verdicts[is_valid := theirs.is_valid(value)] += 1
            assert (ours(value) == []) == is_valid, (schema, value)
    assert min(verdicts[True], verdicts[False]) > 300


@pytest.mark.parametrize("is_open", [False, True])
def test_long_lists_of_records_agree_with_jsonschema(is_open):
    fields = {"a": {"type": "integer", "minimum": 1}, "b": {"type": ["string", "null"]}, "c": {}}
    schema = {"items": object_schema(fields, ["a"], open=is_open)}
    ours, theirs = compile_schema(schema), jsonschema.Draft202012Validator(schema)
    generator = random.Random(1)
    for _ in range(400):
        row = mutated(generator, {"a": 1, "b": "x", "c": 0}, lambda: json_value(generator, 1))
        for rows in [row] * 9, [{"a": 2, "b": None, "c": 0}] * 8 + [row]:
            assert (ours(rows) == []) == theirs.is_valid(rows), rows


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "integer"}, 1.0, True),
        ({"type": "number"}, 10**400, float("nan")),
        ({"enum": [1]}, 1.0, True),
        ({"const": [False]}, [False], [0]),
        ({"uniqueItems": True}, [1, True, 1.5, {"a": 0}, {"a": False}], [{"a": 1}, {"a": 1.0}]),
        ({"multipleOf": 0.1}, 0.3, 0.35),
        ({"maxLength": 1}, "😀", "ab"),
        ({"format": "email", "x-anything": [1], "type": "string"}, "no address", 1),
        ({}, {}, (1, 2)),
    ],
)
def test_values_have_their_json_meaning(schema, valid, invalid):
    validate = compile_schema(schema)
    assert validate(valid) == [] and validate(invalid) != []


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("^a$", "a", "a\n"),
        (r"^\d\w$", "1a", "\u0661a"),
        (r"^\s\S$", "\ufeff\x1c", "\x1c\ufeff"),
        ("^.$", "😀", "\u2028"),
        (r"^[\w-.]+$", "a-.", "a,"),
        (r"^[^\s\]]$", "[", "]"),
        ("^[^]$|[]", "\n", ""),
        (r"^\u00e9\x41\cJ\t\.\u{1F600}\ud83d\ude00$", "éA\n\t.😀😀", "éA\n\tx😀😀"),
        (r"^(?<year>[0-9]{4})(?!x)\B", "20261", "2026"),
        ("^[a&&b]$", "&", "c"),
    ],
)
def test_patterns_mean_what_they_do_in_javascript(pattern, matching, other):
    validate = compile_schema({"pattern": pattern})
    assert validate(matching) == [] and validate(other) != []


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "https://schemas.example/a.json"}, "never fetched"),
        ({"$ref": "#/$defs/none"}, "points to no schema"),
        ({"$ref": "http://["}, "not a URI|never fetched"),
        ({"$dynamicRef": "#a"}, "dynamic references"),
        ({"$schema": "http://json-schema.org/draft-04/schema#"}, "dialect"),
        ({"nullable": True}, 'add "null"'),
        ({"minimun": 1}, 'did you mean "minimum"'),
        ({"type": "int"}, 'got "int"'),
        ({"required": "a"}, "array of names"),
        ({"maxLength": -1}, "at least 0"),
        ({"items": [{}]}, "expected a schema"),
        ({"default": {1}}, "JSON values only"),
        ({"properties": {1: {}}}, "must be strings"),
        ({"$id": "urn:a#b"}, "no fragment"),
        ({"$anchor": "a", "not": {"$anchor": "a"}}, "used twice"),
        ({"anyOf": [{"$ref": "#/properties/p"}]}, "without consuming any input"),
        *(
            ({"pattern": p}, "the pattern")
            for p in (r"\p{L}", r"(a)\1", "(?i)a", "a++", "(", "a{,2}")
        ),
    ],
)
def test_what_cannot_be_enforced_is_refused_with_its_place(schema, cause):
    with pytest.raises(ConfigurationError, match=cause) as refusal:
        compile_schema({"properties": {"p": schema}})
    assert re.match("Invalid schema at #/properties/p", str(refusal.value))


def test_an_object_schema_is_closed_unless_opened():
    assert object_schema({}) == {"type": "object", "properties": {}, "additionalProperties": False}
    opened = object_schema({"a": {}}, ["a"], open=True)
    assert opened == {"type": "object", "properties": {"a": {}}, "required": ["a"]}
