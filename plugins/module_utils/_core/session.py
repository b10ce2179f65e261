"""What systemd-logind does when the user's last session ends."""

from __future__ import annotations

import getpass
import os
from pathlib import Path


def user_manager_ends(root: Path = Path("/")) -> bool:
    """Without lingering, logind stops the user's own systemd, and with it all that runs under it."""
    managed = (root / f"run/systemd/users/{os.getuid()}").exists()
    return managed and not (root / "var/lib/systemd/linger" / getpass.getuser()).exists()
