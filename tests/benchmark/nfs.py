"""Railyard's NFS mount against a default one: cold reads of one file over one cable, in turns."""

import statistics

from tests.benchmark.row import Row
from tests.lab.vm.guests import VM2
from tests.vm import nfs_support as nfs
from tests.vm.nfs_support import HEAD, met

LAB = "vm"
MIB = 48
ROUNDS = 3
FILE = "/data/benchmark.safetensors"
# Engines map the file and touch its pages, which leaves the size of each request to the read-ahead.
READ = """
import mmap, sys, time
began = time.monotonic()
with open(sys.argv[1], "rb") as stream, mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as pages:
    pages[:: mmap.PAGESIZE]
print(time.monotonic() - began)
"""


def measure():
    nfs.send_code([HEAD, VM2])
    HEAD.shell(f"head -c {MIB}M /dev/urandom >{FILE}")
    address, ours, default = nfs.server_address(VM2), [], []
    try:
        shared = met(HEAD, "share", version="v1", files={"weights": FILE}, clients=[nfs.client_address(VM2)])
        # Each mount is new, so its cache is cold; and alone, or it would be lent the other's connections.
        for _ in range(ROUNDS):
            target = met(VM2, "mount", address=address, revisions=shared["revisions"])["places"][-1]["target"]
            ours.append(MIB / float(VM2.run("python3", "-c", READ, f"{target}/weights", timeout=600).stdout))
            met(VM2, "unmount")
            read = nfs.try_mount(VM2, address, shared["revisions"][-1]["remote"], f"python3 -c '{READ}' weights", "ro")
            default.append(MIB / float(read.stdout))
    finally:
        met(VM2, "unmount")
        met(HEAD, "unshare")
        HEAD.run("rm", FILE)
    return [
        Row(
            f"Cold read of {MIB} MiB over NFS, emulated guests",
            _spread(ours),
            f"default mount: {_spread(default)}",
            "median not below the default's slowest",
            statistics.median(ours) >= min(default),
        )
    ]


def _spread(rates):
    return f"{statistics.median(rates):.1f} MiB/s ({min(rates):.1f} to {max(rates):.1f})"
