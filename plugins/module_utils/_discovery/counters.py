"""The counters of an RDMA port."""

from __future__ import annotations

from collections.abc import Collection

from . import sysfs

PHYSICAL = ("symbol_error", "link_error_recovery", "port_rcv_errors", "rx_icrc_encapsulated")
LOSS = (
    "port_xmit_discards",
    "out_of_sequence",
    "packet_seq_err",
    "local_ack_timeout_err",
    "roce_adp_retrans",
    "out_of_buffer",
)
FAILURE = ("link_downed", "req_cqe_error", "resp_cqe_error", "req_transport_retries_exceeded")
ERRORS = (*PHYSICAL, *LOSS, *FAILURE)


def read_counters(root: str, device: str, port: int, only: Collection[str] | None = None) -> dict[str, int]:
    """Those that the firmware has and that read as numbers."""
    counters = {}
    for folder in ("counters", "hw_counters"):
        directory = f"{root}/class/infiniband/{device}/ports/{port}/{folder}"
        for name in sysfs.names(directory):
            wanted = name != "lifespan" if only is None else name in only  # lifespan is a setting
            if wanted and (value := sysfs.integer(f"{directory}/{name}")) is not None:
                counters[name] = value
    return counters
