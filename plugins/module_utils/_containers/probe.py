"""The GPUs as a container sees them, beside what the node sees."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from .._core.errors import NodeError
from .._core.files import read_text
from .container import Container, name_for
from .runtime import Runtime
from .spec import ContainerSpec

PROBE_SECONDS = 120
# Only a shell is asked of the image. The NVIDIA toolkit brings nvidia-smi in; AMD's devices are opened.
SCRIPT = """
if [ "$1" = nvidia ]; then
    listing=$(nvidia-smi --query-gpu=uuid,driver_version --format=csv,noheader) || { echo "$listing" >&2; exit 1; }
    echo "$listing" | while IFS=', ' read -r uuid driver; do echo "gpu=$uuid"; echo "driver=$driver"; done
    echo "toolkit=$CUDA_VERSION"
else
    ( : <>/dev/kfd ) || exit 1
    for node in /dev/dri/renderD*; do [ -c "$node" ] && ( : <>"$node" ) && echo "gpu=$node"; done
    echo "driver=$(cat /sys/module/amdgpu/version 2>/dev/null)"
    echo "toolkit=$(cat /opt/rocm/.info/version 2>/dev/null)"
fi
"""


def inside(spec: ContainerSpec, vendor: str, owner: Path) -> dict[str, Any]:
    """`gpus` are UUIDs for NVIDIA and render nodes for AMD. `problem` is what was said instead."""
    container = Container(Runtime(spec.runtime), name_for(owner.name, "gpu-probe"), owner)
    try:
        done = container.run_once(spec, ["sh", "-c", SCRIPT, "sh", vendor], PROBE_SECONDS)
    except NodeError as error:
        return {"gpus": [], "driver": None, "toolkit": None, "problem": str(error)}
    said = re.findall(r"^(gpu|driver|toolkit)=(.+)$", done.stdout, re.MULTILINE)
    last = dict(said)
    silence = "" if done.code is not None else f"no answer within {PROBE_SECONDS} s"
    return {
        "gpus": [value for key, value in said if key == "gpu"],
        "driver": last.get("driver"),
        "toolkit": last.get("toolkit"),
        "problem": done.stderr.strip()[-2000:] or silence,
    }


def node_toolkit(vendor: str, root: Path = Path("/")) -> str | None:
    """The version of CUDA or ROCm on the node itself. A container needs neither."""
    if vendor == "amd":
        return read_text(root / "opt/rocm/.info/version")
    found = re.search(
        r'"cuda"\s*:\s*\{[^}]*"version"\s*:\s*"([^"]+)"', read_text(root / "usr/local/cuda/version.json") or ""
    )
    return found[1] if found else None
