"""Builds a directory tree that stands in for /sys, device by device."""

import ipaddress
import os
from pathlib import Path

V1, V2 = "IB/RoCE v1", "RoCE v2"
H100 = {"kind": 0x0302, "vendor": 0x10DE, "device": 0x2330}
MI300X = {"kind": 0x1200, "vendor": 0x1002, "device": 0x74A1}
CONNECTX = {"kind": 0x0200, "vendor": 0x15B3, "device": 0x1021}
DATA_DIRECT = {"kind": 0x0801, "vendor": 0x15B3, "device": 0x2100}
BRIDGE = {"kind": 0x0604, "vendor": 0x1000, "device": 0xC030}


def vpd_bytes(fields, writable=None):
    def packed(pairs):
        return b"".join(b"%s%c%s" % (key.encode(), len(text), text.encode()) for key, text in pairs.items())

    def resource(tag, payload):
        return bytes([tag, len(payload) & 0xFF, len(payload) >> 8]) + payload

    data = bytearray(resource(0x82, b"Test NIC") + resource(0x90, packed(fields) + b"RV\x01\x00"))
    data[-1] = (256 - sum(data)) & 0xFF
    return bytes(data) + (resource(0x91, packed(writable)) if writable else b"") + b"\x78"


def roce_slots(netdev, *addresses, start=0):
    """What mlx5 makes for an interface: a v1 and a v2 entry for its link-local address and for each other."""
    entries = [(address, kind, netdev) for address in ("fe80::5eff:fe00:1", *addresses) for kind in (V1, V2)]
    return dict(enumerate(entries, start))


def gid_text(address):
    return ipaddress.IPv6Address(address if ":" in address else f"::ffff:{address}").packed.hex(":", 2)


class Sysfs:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def __str__(self):
        return str(self.root)

    def write(self, directory, **attributes):
        directory = self.root / directory
        directory.mkdir(parents=True, exist_ok=True)
        for name, value in attributes.items():
            (directory / name).write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
        return directory

    def link(self, name, target):
        name = self.root / name
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(os.path.relpath(target, name.parent))

    def pci(self, path, *, kind, vendor, device, numa=0, **attributes):
        """Add the last function of a path such as `00:01.0/01:00.0`, and the bridges above it."""
        steps = [step if step.count(":") == 2 else f"0000:{step}" for step in path.split("/")]
        if len(steps) > 1 and not (self.root / "bus/pci/devices" / steps[-2]).exists():
            self.pci("/".join(steps[:-1]), numa=numa, **BRIDGE)
        ids = {"class": f"0x{kind:04x}00", "vendor": f"0x{vendor:04x}", "device": f"0x{device:04x}"}
        place = Path("devices", "pci" + steps[0].rpartition(":")[0], *steps)
        directory = self.write(place, numa_node=numa, **ids, **attributes)
        self.link(f"bus/pci/devices/{steps[-1]}", directory)
        return directory

    def rdma(self, name, function=None, **port):
        """Add an RDMA device with one port, on a PCI function or, without one, in software."""
        directory = self.write((function or self.root / "devices/virtual") / "infiniband" / name)
        self.link(f"class/infiniband/{name}", directory)
        if function:
            self.link(directory / "device", function)
        self.port(name, 1, **port)
        return directory

    def nic(self, name, path, *, numa=0, **port):
        function = self.pci(path, numa=numa, **CONNECTX)
        self.rdma(name, function, **port)
        return function

    def port(self, name, number, *, up=True, layer="Ethernet", rate=200, gids=None, slots=4):
        state, physical = ("4: ACTIVE", "5: LinkUp") if up else ("1: DOWN", "3: Disabled")
        place = f"class/infiniband/{name}/ports/{number}"
        port = self.write(place, state=state, phys_state=physical, link_layer=layer, rate=f"{rate} Gb/sec (4X HDR)")
        gids = gids or {}
        table = dict.fromkeys(range(max([slots - 1, *gids]) + 1), "::") | {i: gids[i][0] for i in gids}
        self.write(port / "gids", **{str(index): gid_text(address) for index, address in table.items()})
        self.write(port / "gid_attrs/types", **{str(index): kind for index, (_, kind, _) in gids.items()})
        self.write(port / "gid_attrs/ndevs", **{str(index): name for index, (_, _, name) in gids.items() if name})
        return port
