import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.plugin_utils.tasks import items
from ansible_collections.railyard.cluster.plugins.plugin_utils.tasks.fields import BadSetting

PAIRS = [("Où est Paris?", "France"), ("1, 2; 3", "007")]
CSV = 'prompt,expected\nOù est Paris?,France\n"1, 2; 3",007\n'
JSONL = "".join(json.dumps({"prompt": prompt, "expected": expected}) + "\n" for prompt, expected in PAIRS)
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff\x1a"), min_size=1).filter(
    lambda text: text == text.strip() and text not in ("prompt", "expected")
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("items") / "items"

    def reader(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return items.read(str(path), **options)

    return reader


def pairs(found):
    return [(item["prompt"], item["expected"]) for item in found]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.encode("utf-8-sig"),
        CSV.encode("utf-16"),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("\n", "\n\n,\n"),
        CSV.replace("\n", ",,\n"),
        CSV.replace("prompt,expected", ' Question , "Expected Answer"'),
        "Smoke questions\n\n" + CSV,
        'sep=;\nID;EXPECTED;PROMPT\n1;France;Où est Paris?\n2;007;"1, 2; 3"',
        "prompt\texpected\nOù est Paris?\tFrance\n1, 2; 3\t007\n",
        JSONL,
        ("\n" + JSONL.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
        JSONL.replace('"prompt"', '"Prompt"'),
    ],
)
def test_files_as_people_save_them(read, content):
    assert pairs(read(content)) == PAIRS


def test_a_legacy_encoding_and_other_field_names_can_be_declared(read):
    content = CSV.replace("prompt,expected", "Frage,Antwort").encode("cp1252")
    assert pairs(read(content, encoding="cp1252", prompt_field="frage", expected_field="Antwort")) == PAIRS


def test_json_values_keep_their_spelling(read):
    found = read('{"prompt": "a", "expected": 1.50}\n{"prompt": "b", "expected": true}\n{"prompt": "c", "expected": 0}')
    assert [item["expected"] for item in found] == ["1.50", "true", "0"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('prompt,expected\n"two\nlines",a\n\nb,\n', "line 5: the expected answer is empty"),
        ("prompt,expected\na,b\nonly a prompt\n", "line 3: the expected answer is empty"),
        ("prompt,expected\nOne, two,three\n", "line 2: more cells than the header's 2"),
        ('prompt,expected\na,b\n"never closed,c\nd,e\n', "line 3: a quote is not closed"),
        ("prompt,expected,answer\na,b,c\n", "line 1: expected and answer could each be"),
        ("a,b\nc,d\n", "line 1: no header names a column prompt"),
        (CSV.encode("cp1252"), "line 2: this is not utf-8"),
        (CSV.encode("utf-16-le").replace("ù".encode("utf-16-le"), b"u\0"), "line 1: it has a NUL"),
        (JSONL + '\n{"prompt": "a", "expected": "b"', "line 4: not one JSON object"),
        (JSONL + '{"prompt": "a"}', "line 3: no field is named as the expected"),
        (JSONL + '{"prompt": "a", "expected": ["b"]}', "line 3: the expected answer is not text"),
        (JSONL + '{"prompt": "\\ud800", "expected": "b"}', "line 3: the prompt has half of a surrogate pair"),
        ('[{"prompt": "a", "expected": "b"}]', "line 1: this is a JSON array"),
        ("prompt,expected\n", "has no items"),
        ("", "has no items"),
        (b"PK\x03\x04", "is a workbook"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, content, message):
    with pytest.raises(BadSetting, match=message):
        read(content)


def test_limits(read, monkeypatch, tmp_path):
    with (tmp_path / "huge").open("wb") as stream:
        stream.truncate(items.MAX_BYTES + 1)
    with pytest.raises(BadSetting, match="larger than 32 MiB"):
        items.read(str(tmp_path / "huge"))
    monkeypatch.setattr(items, "MAX_ITEMS", 1)
    with pytest.raises(BadSetting, match="more than 1 items"):
        read(CSV)


@given(rows=st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=5), delimiter=st.sampled_from(items.DELIMITERS))
def test_any_text_survives_both_formats(read, rows, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("prompt", "expected"), *rows])
    lines = "\n".join(json.dumps({"prompt": p, "expected": e}, ensure_ascii=False) for p, e in rows)
    assert pairs(read(table.getvalue())) == pairs(read(lines)) == rows


@given(start=st.sampled_from([b"", CSV.encode(), JSONL.encode()]), rest=st.binary(max_size=60))
def test_any_bytes_give_items_or_a_sentence(read, start, rest):
    try:
        outcome = all(item["prompt"] and item["expected"] for item in read(start + rest))
    except BadSetting as error:
        outcome = str(error).endswith(".")
    assert outcome
