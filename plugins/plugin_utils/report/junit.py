"""junit.xml: a test case for each finding, in a suite for each topic. It fails exactly where the run did."""

from __future__ import annotations

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..core import wording
from .blocks import Record
from .text import printable, run_seconds

COUNTERS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(record: Record) -> str:
    root = Element("testsuites", name=f"railyard {record['flow']}", time=f"{run_seconds(record):.3f}")
    suites: dict[str, Element] = {}
    names: Counter[tuple[str, str]] = Counter()
    for finding in record["findings"]:
        topic = finding["id"].partition(".")[0]
        if topic not in suites:
            suites[topic] = _suite(root, topic, record)
        place = wording.place(finding) or "cluster"
        names[finding["id"], place] += 1
        # CI systems merge cases that have one name, and a pass would hide a failure.
        repeat = names[finding["id"], place]
        case = SubElement(suites[topic], "testcase", classname=finding["id"])
        case.set("name", place if repeat == 1 else f"{place} ({repeat})")
        _describe(case, finding)
    for element in (root, *suites.values()):
        element.set("tests", str(len(element.findall(".//testcase"))))
        for attribute, tag in COUNTERS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return printable(f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n')


def _suite(root: Element, topic: str, record: Record) -> Element:
    suite = SubElement(root, "testsuite", name=topic, timestamp=record["started"])
    properties = SubElement(suite, "properties")
    for name in ("id", "name"):
        SubElement(properties, "property", name=f"railyard.{name}", value=record[name])
    return suite


def _describe(case: Element, finding: Record) -> None:
    headline = wording.headline(finding)
    fix = f"fix: {finding['fix']}" if finding["fix"] else ""
    details = "\n".join(filter(None, (headline, fix, wording.waiver(finding), finding["evidence"])))
    if finding["stops"]:
        tag = "error" if finding["status"] == "unknown" else "failure"
        SubElement(case, tag, message=headline, type=finding["id"]).text = details
        return
    if finding["status"] != "pass":
        # JUnit has no warning. Such a finding did not pass and must not fail the build.
        SubElement(case, "skipped", message=headline)
    SubElement(case, "system-out").text = details
