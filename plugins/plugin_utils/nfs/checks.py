"""What sharing over NFS proves."""

from __future__ import annotations

from ..core.findings import Check

CABLE = Check(
    "nfs.cable",
    "Each worker reads the weights over a link of its own to the head, not over the management network.",
    "cable the worker to the head and give both ends an address, or name the head's in railyard_nfs_address",
)
CONNECTION = Check(
    "nfs.connection",
    "The mount table shows the address and the transport that were planned.",
    "another mount of this server lent its connection: unmount that, or get a connection of our own with "
    "railyard_nfs_options: [vers=4.1]",
    blocking=True,
)
TUNING = Check(
    "nfs.tuning",
    "The mount has the connections and the read-ahead that were asked for.",
    "another mount of this server lent its connections: unmount that, or set railyard_nfs_options: [vers=4.1]",
)
PERSISTENT = Check(
    "nfs.persistent",
    "The mount comes back after a reboot.",
    "the node has no systemd: after a reboot, deploy again",
)
DORMANT = Check(
    "nfs.dormant_exports",
    "Starting the NFS server exports nothing but the checkpoint.",
    "they are in /etc/exports or /etc/exports.d; while they are there, teardown leaves the server running",
)
