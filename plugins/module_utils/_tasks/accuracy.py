"""The accuracy task: the user's prompts, answered greedily and compared with what is expected."""

from __future__ import annotations

import json
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Any

from .._core.errors import NodeError
from .target import Turn

RECORDED_ROWS = 1000
RECORDED_CHARACTERS = 200
# A comma counts only as a thousands separator, and a minus only where it is not a hyphen.
NUMBER = re.compile(r"(?:(?<!\w)-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:\.\d+)?")


def normalised(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").casefold()
    return " ".join(folded.split())


def last_number(text: str) -> Decimal | None:
    numbers = NUMBER.findall(normalised(text))
    return Decimal(numbers[-1].replace(",", "")) if numbers else None


def _exact(answer: str, expected: str) -> bool:
    return normalised(answer) in (normalised(expected), normalised(expected) + ".")


def _contains(answer: str, expected: str) -> bool:
    """As whole words or a whole number, so that 4 is found in neither 42 nor 4.5."""
    wanted = normalised(expected)
    before = r"(?<![a-z0-9])" if re.match(r"[a-z0-9]", wanted) else ""
    after = r"(?![a-z0-9])" if re.search(r"[a-z0-9]$", wanted) else ""
    before += r"(?<!\d[.,])(?<!^-)(?<!\s-)" if wanted[:1].isdigit() else ""
    after += r"(?![.,]\d)" if wanted[-1:].isdigit() else ""
    return re.search(before + re.escape(wanted) + after, normalised(answer)) is not None


def _number(answer: str, expected: str) -> bool:
    return (found := last_number(answer)) is not None and found == last_number(expected)


MATCHES = {"exact": _exact, "contains": _contains, "number": _number}


def run(task: dict[str, Any], turn: Turn) -> None:
    items, rows_file = task["items"], turn.directory / "rows.jsonl"
    correct, recorded = 0, []
    pool = ThreadPoolExecutor(task["concurrency"])
    try:
        with rows_file.open("w", encoding="utf-8", errors="replace") as stream:
            for done, row in enumerate(pool.map(lambda item: _row(task, turn, item), items), 1):
                stream.write(json.dumps(row, ensure_ascii=False) + "\n")
                correct += row["correct"]
                if done <= RECORDED_ROWS:
                    recorded.append({k: v[:RECORDED_CHARACTERS] if isinstance(v, str) else v for k, v in row.items()})
                print(f"{task['name']}: {done} of {len(items)} answered, {correct} correct", flush=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    turn.details = {
        "file": task["file"],
        "correct": correct,
        "n": len(items),
        "accuracy": correct / len(items),
        "rows_file": str(rows_file),
        "rows": recorded,
    }


def _row(task: dict[str, Any], turn: Turn, item: dict[str, Any]) -> dict[str, Any]:
    """A request that fails is not a wrong answer: it fails the task."""
    greedy = {"max_tokens": task["max_tokens"], "temperature": 0}
    try:
        if task["api"] == "chat":
            reply = turn.post("/v1/chat/completions", messages=[{"role": "user", "content": item["prompt"]}], **greedy)
            answer = reply["choices"][0]["message"].get("content") or ""
        else:
            answer = turn.post("/v1/completions", prompt=item["prompt"], **greedy)["choices"][0]["text"]
        return {**item, "answer": answer, "correct": MATCHES[task["match"]](answer, item["expected"])}
    except NodeError as error:
        raise NodeError(f"No answer to line {item['line']}: {error}") from error
    except (LookupError, TypeError, AttributeError) as error:
        raise NodeError(f"No answer to line {item['line']}: the reply is not a completion.") from error
