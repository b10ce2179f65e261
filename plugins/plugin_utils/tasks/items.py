"""Reading an accuracy file: JSONL or CSV, as editors and spreadsheets save them."""

from __future__ import annotations

import codecs
import csv
import io
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .fields import BadSetting

MAX_BYTES = 32 * 1024 * 1024
MAX_ITEMS = 100_000
HEADER_WITHIN_LINES = 20
DELIMITERS = ",;\t|"
PROMPT_NAMES = ("prompt", "question", "input")
EXPECTED_NAMES = ("expected", "expected_answer", "answer", "target")
# UTF-32 first: its little-endian mark begins with UTF-16's.
MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

Names = tuple[Sequence[str], Sequence[str]]  # what the prompt and the expected answer may be called
Row = tuple[int, Any, Any]


class BadLine(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def read(
    file: str, encoding: str | None = None, prompt_field: str | None = None, expected_field: str | None = None
) -> list[dict[str, Any]]:
    """Each item's `line`, `prompt` and `expected`. Raises BadSetting."""
    names = (
        (_key(prompt_field),) if prompt_field else PROMPT_NAMES,
        (_key(expected_field),) if expected_field else EXPECTED_NAMES,
    )
    try:
        text = _decoded(_content(file), encoding)
        is_json = file.lower().endswith((".jsonl", ".ndjson", ".json")) or re.match(r"\s*(\{|\[\s*\{)", text)
        rows = _jsonl(text, names) if is_json else _csv(text, names)
        found = [_item(*row) for row in itertools.islice(rows, MAX_ITEMS + 1)]
    except BadLine as error:
        raise BadSetting(f"{file} {error}.") from error
    if not 0 < len(found) <= MAX_ITEMS:
        raise BadSetting(f"{file} has more than {MAX_ITEMS} items." if found else f"{file} has no items.")
    return found


def _content(file: str) -> bytes:
    path = Path(file).expanduser()
    if not path.is_file():
        raise BadSetting(f"The accuracy file {path.absolute()} is not a file on the controller.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadSetting(f"{file} is larger than {MAX_BYTES >> 20} MiB.")
        content = path.read_bytes()
    except OSError as error:
        raise BadSetting(f"{file} cannot be read: {error.strerror}.") from error
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BadSetting(f"{file} is a workbook or an archive; save it as CSV or JSONL.")
    return content


def _decoded(content: bytes, encoding: str | None) -> str:
    """Legacy encodings can't be told apart, so none is guessed."""
    encoding = next((name for mark, name in MARKS.items() if content.startswith(mark)), encoding or "utf-8")
    fix = "save it as UTF-8, or set the task's encoding (cp1252 for Excel in western Europe and the Americas)"
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise BadSetting(f"There is no text encoding named {encoding!r}.") from error
    except UnicodeDecodeError as error:
        raise BadLine(content.count(b"\n", 0, error.start) + 1, f"this is not {encoding}; {fix}") from error
    if "\0" in text:
        raise BadLine(text.count("\n", 0, text.index("\0")) + 1, f"it has a NUL character; {fix}")
    return re.sub(r"\r\n?", "\n", text.lstrip("\ufeff").rstrip("\x1a"))


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _place(keys: Sequence[str], names: Sequence[str], line: int) -> int:
    """Where the one field with any of these names is."""
    found = [index for index, key in enumerate(keys) if _key(key) in names]
    if len(found) == 1:
        return found[0]
    problem = f"{' and '.join(keys[index] for index in found)} could each be" if found else "no field is named as"
    raise BadLine(line, f"{problem} the {' or '.join(names)}; set the task's prompt_field or expected_field")


def _jsonl(text: str, names: Names) -> Iterator[Row]:
    if text.lstrip().startswith("["):
        raise BadLine(1, "this is a JSON array; write one object on each line, as `jq -c '.[]'` does")
    for line, content in enumerate(text.split("\n"), 1):
        content = content.strip().lstrip("\ufeff")
        if not content:
            continue
        try:
            # Numbers keep their spelling, and objects their repeated keys.
            pairs = json.loads(content, parse_float=str, parse_int=str, object_pairs_hook=tuple)
        except (ValueError, RecursionError) as error:
            raise BadLine(line, f"not one JSON object on one line ({getattr(error, 'msg', 'too deep')})") from error
        if not isinstance(pairs, tuple):
            raise BadLine(line, "not one JSON object on one line")
        prompt, expected = (pairs[_place([key for key, _ in pairs], wanted, line)][1] for wanted in names)
        yield line, prompt, json.dumps(expected) if isinstance(expected, bool) else expected


def _csv(text: str, names: Names) -> Iterator[Row]:
    if not text.strip():
        return
    header_line, delimiter, header = _header(text, names)
    places = [_place(header, wanted, header_line) for wanted in names]
    width = max(index for index, name in enumerate(header) if name.strip()) + 1
    csv.field_size_limit(MAX_BYTES)
    body = itertools.islice(io.StringIO(text), header_line, None)
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise BadLine(line, f"more cells than the header's {width}; quote text that has a {delimiter!r}")
            if any(cell.strip() for cell in cells) and cells != header:
                prompt, expected = (cells[place] if place < len(cells) else None for place in places)
                yield line, prompt, expected
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"a quote is not closed, or text follows it ({error})") from error


def _header(text: str, names: Names) -> tuple[int, str, list[str]]:
    """The first line that names both columns; a title or `sep=;` may come before it. It also shows the delimiter."""
    filled = ((line, content) for line, content in enumerate(io.StringIO(text), 1) if content.strip())
    for line, content in itertools.islice(filled, HEADER_WITHIN_LINES):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([content[:100_000]], delimiter=delimiter, skipinitialspace=True))
            if all(any(_key(cell) in wanted for cell in cells) for wanted in names):
                return line, delimiter, cells
    prompts, answers = (" or ".join(wanted) for wanted in names)
    raise BadLine(
        1,
        f"no header names a column {prompts} and a column {answers}; "
        "add one, or set the task's prompt_field and expected_field",
    )


def _item(line: int, prompt: Any, expected: Any) -> dict[str, Any]:
    for what, value in (("prompt", prompt), ("expected answer", expected)):
        if value is not None and not isinstance(value, str):
            raise BadLine(line, f"the {what} is not text")
        if value is None or not value.strip():
            raise BadLine(line, f"the {what} is empty")
        if re.search("[\ud800-\udfff]", value):
            raise BadLine(line, f"the {what} has half of a surrogate pair")
    return {"line": line, "prompt": prompt, "expected": expected.strip()}
