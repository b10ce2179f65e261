"""report.html: one file, with no script and nothing to fetch."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from ..core import wording
from . import checks, text, verdict
from .blocks import Badge, Block, Record, Section

VIEWS: dict[str, Callable[[Record], list[Block]]] = {
    "Checks": checks.checks,
    "This run": checks.provenance,
}


def render(record: Record) -> str:
    sections = [Section(title, view(record)) for title, view in VIEWS.items()]
    page = TEMPLATES.get_template("page.html.j2").render(
        record=record,
        sentence=verdict.sentence(record),
        tally=verdict.tally(record),
        problems=verdict.problems(record),
        took=text.duration(text.run_seconds(record)),
        sections=[section for section in sections if any(section.blocks)],
    )
    return text.printable(page)


def _shown(item: Any) -> str:
    return item if isinstance(item, Markup) else wording.value(item)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters.update(place=wording.place, outcome=wording.outcome, counted=text.count)
TEMPLATES.tests.update(badge=lambda cell: isinstance(cell, Badge))
