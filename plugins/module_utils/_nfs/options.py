"""Export options: which exist, and when two lists of them mean the same."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence

from .._core.errors import NodeError

DEFAULTS = ("ro", "root_squash", "sync", "no_subtree_check")
MAX_LENGTH = 250  # a client and its options share a buffer of 512 bytes in nfs-utils

# Opposites. The first of a pair is what holds when `exportfs -s` prints neither.
_SWITCHES = (
    ("ro", "rw"),
    ("root_squash", "no_root_squash"),
    ("no_all_squash", "all_squash"),
    ("sync", "async"),
    ("subtree_check", "no_subtree_check"),
    ("secure", "insecure"),
    ("wdelay", "no_wdelay"),
    ("hide", "nohide"),
    ("nocrossmnt", "crossmnt"),
    ("secure_locks", "insecure_locks"),
    ("acl", "no_acl"),
    ("no_pnfs", "pnfs"),
)
_SETTING_OF = {word: pair[0] for pair in _SWITCHES for word in pair}
_FLAGS = ("nordirplus", "security_label", "mountpoint")
_ALIASES = {"mp": "mountpoint", "auth_nlm": "secure_locks", "no_auth_nlm": "insecure_locks"}
_LOCATIONS = r"/[\w/.@+:-]+"
_VALUES = {
    "anonuid": r"[0-9]{1,10}",
    "anongid": r"[0-9]{1,10}",
    "fsid": r"root|0|[1-9][0-9]{0,8}|(?=.*[a-fA-F:-])([0-9a-fA-F][:-]?){31}[0-9a-fA-F]",
    "mountpoint": r"/[\w/.+-]*",
    "refer": _LOCATIONS,
    "replicas": _LOCATIONS,
    "sec": r"(sys|none|krb5[ip]?)(:(sys|none|krb5[ip]?))*",
    "xprtsec": r"(none|m?tls)(:(none|m?tls))*",
}
_UNLISTED = {**{pair[0]: pair[0] for pair in _SWITCHES}, "anonuid": "65534", "anongid": "65534", "sec": "sys"}


def validated(options: Sequence[str]) -> tuple[str, ...]:
    """`options` over the defaults. An unknown one would make exportfs abandon the rest of the file."""
    if sum(len(option) + 1 for option in options) > MAX_LENGTH - len(",".join(DEFAULTS)):
        raise NodeError(f"The export options, with the defaults, are longer than {MAX_LENGTH} characters.")
    chosen: dict[str, str] = {}
    for option in map(_checked, ",".join(options).split(",") if options else []):
        earlier = chosen.setdefault(_setting(option)[0], option)
        if earlier != option:
            raise NodeError(f"The export options {earlier} and {option} contradict each other.")
    merged = {_setting(option)[0]: option for option in DEFAULTS} | chosen
    # An option after sec= would hold for those flavours alone.
    return tuple(sorted(merged.values(), key=lambda option: option.startswith("sec=")))


def _checked(option: str) -> str:
    key, equals, value = option.partition("=")
    key = _ALIASES.get(key, key)
    if not equals and (key in _SETTING_OF or key in _FLAGS):
        return key
    if key in _VALUES:
        if not re.fullmatch(_VALUES[key], value, re.ASCII) or (key.startswith("anon") and int(value) >= 2**32 - 1):
            raise NodeError(f"The export option {option!r} does not have a valid value: see exports(5).")
        return f"{key}={value}"
    nearest = difflib.get_close_matches(key.strip(), [*_SETTING_OF, *_FLAGS, *_VALUES], n=1)
    raise NodeError(f"{option!r} is not an export option." + (f" Did you mean {nearest[0]}?" if nearest else ""))


def _setting(option: str) -> tuple[str, str]:
    if option in _SETTING_OF:
        return _SETTING_OF[option], option
    key, _, value = option.partition("=")
    if key in ("anonuid", "anongid") and re.fullmatch(r"-?[0-9]+", value):
        return key, str(int(value) % 2**32)  # exportfs prints them signed
    return key, "0" if option == "fsid=root" else value


def is_root(options: Sequence[str]) -> bool:
    """Whether they make their directory the root of the server's NFSv4 tree."""
    return ("fsid", "0") in map(_setting, options)


def in_force(wanted: Sequence[str], listed: Sequence[str]) -> bool:
    """Whether the options that `exportfs -s` lists are those wanted."""
    ours, theirs = dict(map(_setting, wanted)), dict(map(_setting, listed))
    if "secure" not in theirs:  # it is listed only while the nfsd module is loaded
        ours.pop("secure", None)
    return _UNLISTED | ours == _UNLISTED | theirs
