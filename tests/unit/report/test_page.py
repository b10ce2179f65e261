from ansible_collections.railyard.cluster.plugins.plugin_utils.report import page
from tests.support.pages import Page
from tests.support.records import finding, record


def text_of(*findings, **keys):
    return Page(page.render(record(*findings, **keys))).text


def test_a_refused_run_shows_its_reason_and_fix():
    text = text_of(finding("settings.valid", "fail", None, measured="no such engine", fix="Use vllm.", waivable=False))
    assert "Failed: 1 thing to fix" in text
    assert "no such engine" in text
    assert "Use vllm." in text
    assert "railyard_waive" not in text


def test_what_stops_comes_first_and_what_was_waived_last():
    text = text_of(
        finding("a.waived", "fail", stops=False, waived=True),
        finding("b.warns", "warn"),
        finding("c.stops", "unknown", stops=True),
    )
    assert text.index("c.stops") < text.index("b.warns") < text.index("a.waived")
    assert text.count("railyard_waive") == 1
    assert "railyard_waive: [c.stops]" in text


def test_unknown_is_not_shown_as_a_pass():
    shown = Page(page.render(record(finding(status="unknown", measured="needs root"))))
    assert shown.having("badge", "unknown")
    assert not shown.having("pass")


def test_a_fault_on_every_node_is_one_problem_with_one_fix():
    text = text_of(*(finding(status="fail", node=f"n{n}", fix="Load the driver.") for n in range(256)))
    assert "Failed: 1 thing to fix" in text
    assert text.count("Load the driver.") == 1
    assert "n255" in text


def test_fixes_that_differ_are_all_shown():
    text = text_of(*(finding(status="fail", node=f"n{n}", fix=f"Reseat cable {n}.") for n in range(9)))
    assert all(f"Reseat cable {n}." in text for n in range(9))


def test_a_rehearsal_is_not_called_a_pass_of_the_real_thing():
    assert "Rehearsal passed" in text_of(finding(), check_mode=True)


def test_evidence_stays_text():
    html = page.render(record(finding(status="fail", evidence="</pre><script>x</script>{{ 7*7 }}\x1b[0m\ud800")))
    html.encode()
    assert "</pre><script>x</script>{{ 7*7 }}\\x1b[0m\\ud800" in Page(html).text
