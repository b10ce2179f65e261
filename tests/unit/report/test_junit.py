from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.plugin_utils.report import junit
from tests.support.constructed import cluster
from tests.support.records import finding, record


def parsed(*findings, **keys):
    return ElementTree.fromstring(junit.render(record(*findings, **keys)).encode())


@pytest.mark.parametrize(
    ("fields", "children"),
    [
        ({"status": "pass"}, ["system-out"]),
        ({"status": "fail"}, ["failure"]),
        ({"status": "unknown", "stops": True}, ["error"]),
        ({"status": "unknown"}, ["skipped", "system-out"]),
        ({"status": "warn"}, ["skipped", "system-out"]),
        ({"status": "skipped"}, ["skipped", "system-out"]),
        ({"status": "fail", "stops": False, "waived": True}, ["skipped", "system-out"]),
    ],
)
def test_only_a_pass_passes_and_only_what_stops_fails(fields, children):
    assert [child.tag for child in parsed(finding(**fields)).find(".//testcase")] == children


def test_counts_are_per_topic_and_in_all():
    root = parsed(finding("a.x"), finding("a.y", "fail"), finding("b.x", "warn"), finding("b.y", "unknown", stops=True))
    counts = [[suite.get(key) for key in ("tests", "failures", "errors", "skipped")] for suite in (root, *root)]
    assert counts == [["4", "1", "1", "1"], ["2", "1", "0", "0"], ["2", "0", "1", "1"]]
    assert root.get("time") == "90.000"


def test_a_failure_says_what_to_do():
    failure = parsed(finding("a.mtu", "fail", measured=1500, expected=9000, fix="Raise it.", evidence="mtu 1500"))
    assert failure.findtext(".//failure").splitlines() == [
        "FAIL a.mtu  n1  1500, expected 9000",
        "fix: Raise it.",
        "railyard_waive: [a.mtu]",
        "mtu 1500",
    ]


def test_cases_of_one_check_and_place_keep_distinct_names():
    names = [case.get("name") for case in parsed(finding(), finding(status="fail")).iter("testcase")]
    assert names == ["n1", "n1 (2)"]


def test_characters_that_xml_forbids_become_escapes():
    root = parsed(finding(status="fail", evidence="\x00\x1b[31m\ufffe\udc80]]>é"))
    assert root.findtext(".//failure").endswith("\\x00\\x1b[31m\\ufffe\\udc80]]>é")


@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gives_well_formed_xml(text):
    root = parsed(finding(status="fail", node=text, measured=text, fix=text, evidence=text), name=text)
    assert [element.tag for element in root.find(".//testcase").iter()] == ["testcase", "failure"]


def test_a_test_beds_test_brings_its_time_exit_code_log_and_files():
    made = cluster()
    made["testbed"]["tests"][0]["results"][0]["log_end"] = "[[ATTACHMENT|/etc/hostname]]"
    case = ElementTree.fromstring(junit.render(made)).find(".//testcase[@classname='testbed.test']")
    assert case.get("time") == "4.500"
    assert case.find("properties/property").attrib == {"name": "exit_code", "value": "3"}
    assert case.find("failure") is not None
    assert case.findtext("system-out").splitlines() == [
        "[ [ATTACHMENT|/etc/hostname]]",
        "[[ATTACHMENT|t.log]]",
        "[[ATTACHMENT|t/a.xml]]",
    ]
