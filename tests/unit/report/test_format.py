"""format-1/ holds real runs' records, less their private details. Never update them: every version must open them."""

import json
from pathlib import Path

import jsonschema
import pytest

from ansible_collections.railyard.cluster.plugins.plugin_utils.report import page
from tests.support.constructed import cluster
from tests.support.pages import Page
from tests.support.records import SCHEMA, finding, record, validate

STORED = Path(__file__).with_name("format-1")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("site", "The capital of France is Paris."),
        ("testbed", "2 ranks summed to 11"),
        ("rdma", "0.0742"),
        ("collectives", "0 errors in 292 operations"),
    ],
)
def test_a_stored_record_still_opens(name, shown):
    assert shown in Page(page.render(validate(json.loads((STORED / f"{name}.json").read_text())))).text


def test_the_schema_is_one_and_the_constructed_record_has_each_of_its_sections():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    assert set(validate(cluster())) == set(SCHEMA["properties"])


@pytest.mark.parametrize(
    ("broken", "place"),
    [(record(format=2), "format"), (record(finding(status="ok")), "status"), (record(rdma={"links": 1}), "rdma")],
)
def test_the_schema_refuses_what_is_not_format_1(broken, place):
    with pytest.raises(AssertionError, match=place):
        validate(broken)


def test_keys_of_a_later_version_do_no_harm():
    assert "Passed" in Page(page.render(validate(record(finding(confidence=1), power={"watts": 700})))).text
