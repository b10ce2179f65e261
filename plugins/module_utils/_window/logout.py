"""Would systemd-logind end our jobs when the SSH session that started them closes?"""

from __future__ import annotations

import getpass
import re
import shlex
from pathlib import Path

from .._core import commands, session
from .._core.files import read_text

SESSION = re.compile(r"/session-\w+\.scope\b")
USER_MANAGER = re.compile(r"/user@\d+\.service\b")
LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
PROPERTIES = ("KillUserProcesses", "KillOnlyUsers", "KillExcludeUsers")
ASK_SECONDS = 10


def survives(cgroup_file: Path = Path("/proc/self/cgroup")) -> tuple[bool | None, str]:
    """The answer, None if logind can't be asked, and the reason."""
    cgroup = read_text(cgroup_file) or ""
    if USER_MANAGER.search(cgroup) and session.user_manager_ends():
        return False, "jobs run under the user's own systemd, and the user does not linger"
    if not SESSION.search(cgroup):
        return True, "jobs are not part of a login session"
    # Asking, rather than reading logind.conf, also covers drop-ins and the distribution's built-in default.
    asked = commands.run(["busctl", "get-property", *LOGIND, *PROPERTIES], ASK_SECONDS)
    answers = [shlex.split(line) for line in asked.stdout.splitlines()]
    if not asked.ok or len(answers) != len(PROPERTIES):
        return None, asked.problem
    user, only, excluded = getpass.getuser(), answers[1][2:], answers[2][2:]
    if user in (excluded or ["root"]):
        return True, f"logind leaves the processes of {user} alone"
    if only:
        return user not in only, f"logind has KillOnlyUsers={' '.join(only)}"
    kills = answers[0][1] == "true"
    return not kills, f"logind has KillUserProcesses={'yes' if kills else 'no'}"
