"""Checking the entries of a list setting, whose fields depend on what each entry is."""

from __future__ import annotations

import difflib
import math
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._core.deployment import NAME
from ...module_utils._jobs.spec import as_environment
from ..core.durations import in_seconds
from ..core.settings import SECRET_VARIABLE

Spec = dict[str, dict[str, Any]]

MAX_SECONDS = 7 * 24 * 3600
MAX_ENTRIES = 200


class BadSetting(Exception):
    """Its message is a whole sentence that names the setting."""


def checked(raw: Any, spec: Spec, where: str) -> dict[str, Any]:
    """`raw` with its types coerced and its defaults filled in."""
    if not isinstance(raw, Mapping):
        raise BadSetting(f"{where} must be a mapping, not {raw!r}.")
    for key in raw:
        if key not in spec:
            near = difflib.get_close_matches(str(key), spec, 1)
            hint = f"did you mean {near[0]}?" if near else f"the fields are {', '.join(spec)}."
            raise BadSetting(f"{where} has no field {key!r}; {hint}")
    result = ArgumentSpecValidator(spec).validate({key: value for key, value in raw.items() if value is not None})
    if result.error_messages:
        raise BadSetting(f"{where}: {result.error_messages[0]}.")
    return dict(result.validated_parameters)


def entries(raw: Any, where: str) -> Iterable[tuple[Any, str]]:
    """Each entry, and how a message calls it."""
    if len(raw or []) > MAX_ENTRIES:
        raise BadSetting(f"{where} has {len(raw)} entries; the limit is {MAX_ENTRIES}.")
    for index, entry in enumerate(raw or []):
        name = entry.get("name") if isinstance(entry, Mapping) else None
        yield entry, f"{where}[{name or index}]"


def check_names(names: list[str], where: str) -> None:
    """They become directories on the nodes."""
    for name in names:
        if not NAME.fullmatch(name):
            raise BadSetting(f"{where}: the name {name!r} must be 1 to 40 lowercase letters, digits, '-' or '_'.")
        if names.count(name) > 1:
            raise BadSetting(f"{where}: two entries are named {name}; give each a name of its own.")


def seconds(value: Any, where: str) -> float:
    """A bare number is refused: 45 could mean minutes or seconds."""
    total = in_seconds(str(value)) or 0
    if not 0 < total <= MAX_SECONDS:
        raise BadSetting(f"{where} is {value!r}, not a duration of up to a week such as 90s, 45m or 1h30m.")
    return total


def within(value: float, low: float, high: float, where: str) -> None:
    if not (math.isfinite(value) and low <= value <= high):
        raise BadSetting(f"{where} is {value}; it must be from {low:g} to {high:g}.")


def argv(value: Any, where: str) -> list[str]:
    """A list, or a string that is split like a command line but never given to a shell."""
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise BadSetting(f"{where}: {error}.") from error
    if not isinstance(words, list) or not words:
        raise BadSetting(f"{where} must be a command: a list of arguments, or one line.")
    return [text(word, where) for word in words]


def text(value: Any, where: str) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int, float)) or "\0" in str(value):
        raise BadSetting(f"{where} has {value!r}, which is not text; put it in quotes.")
    return str(value)


def environment(values: Mapping[str, Any], where: str) -> dict[str, str]:
    for name in values:
        if not re.fullmatch(r"[^=\0]+", str(name)):
            raise BadSetting(f"{where}: {name!r} cannot be the name of a variable.")
        if SECRET_VARIABLE.search(str(name)):
            raise BadSetting(f"{where}: {name} looks like a secret, and this is recorded: use railyard_secret_env.")
        if values[name] is not None and not isinstance(values[name], bool):
            text(values[name], f"{where}.{name}")
    return as_environment({str(name): value for name, value in values.items()})
