"""The VM lab: three emulated guests, cabled pairwise and to a management switch, in a closed namespace."""

import contextlib
import fcntl
import itertools
import json
import os
import select
import shutil
import socket
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tests.lab import host, ssh
from tests.lab.network import Namespace
from tests.lab.vm import image

PACKAGES = ("qemu-system-x86", "qemu-utils", "e2fsprogs")
NAMESPACE = Namespace("railyard-vm")
DIRECTORY = host.RUNTIME / "vm"
DISKS = host.CACHE / "vm-disks"  # too large for /run
ACCESS = ssh.Access(DIRECTORY)
INVENTORY = DIRECTORY / "inventory.json"
BOOT_SECONDS = 600
KERNEL_ARGUMENTS = (
    "root=/dev/vda rootfstype=ext4 rw console=ttyS0 quiet net.ifnames=0 apparmor=0 "
    "selinux=0 mitigations=off nowatchdog cryptomgr.notests no_timer_check tsc=reliable systemd.mask=modprobe@.service"
)


@dataclass(frozen=True)
class Port:
    netdev: str
    bridge: str
    address: str
    mtu: int


@dataclass(frozen=True)
class Guest:
    number: int

    @property
    def name(self):
        return f"vm{self.number}"

    @property
    def directory(self):
        return DIRECTORY / self.name

    @property
    def address(self):
        return f"198.19.0.{10 + self.number}"

    @property
    def ports(self):
        cables = [self.port_to(peer) for peer in GUESTS if peer != self]
        return [Port("eth0", "mgmt", self.address, 1500), *cables]

    def port_to(self, peer):
        """The cable between vm1 and vm3 is the subnet 198.19.13.0/24."""
        cable = "".join(sorted(f"{self.number}{peer.number}"))
        index = [other for other in GUESTS if other != self].index(peer) + 1
        return Port(f"eth{index}", f"cable{cable}", f"198.19.{cable}.{10 + self.number}", 9000)

    def run(self, *argv, user="root", **options):
        return ACCESS.run(user, self.address, *argv, **options)

    def shell(self, script, **options):
        return self.run("sh", "-ec", script, **options)

    def monitor(self, command):
        """Send QEMU a command: `stop` freezes the guest as a power cut would look to others, `cont` thaws it."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(120)
            connection.connect(str(self.directory / "monitor"))
            with connection.makefile("rw") as stream:
                for name in ("qmp_capabilities", command):
                    print(json.dumps({"execute": name}), file=stream, flush=True)
                    next((line for line in stream if "return" in json.loads(line)), None)

    def is_up(self):
        try:
            self.monitor("query-status")
        except OSError:
            return False
        return True

    def power_on(self):
        """Returns at once; `wait` returns when it has booted."""
        built = (DIRECTORY / "image").resolve()
        has_kvm = os.access("/dev/kvm", os.W_OK) and {"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split())
        devices = []
        for index, port in enumerate(self.ports):
            devices += ["-netdev", f"tap,id={port.netdev},ifname={self.name}-{port.netdev},script=no,downscript=no"]
            mac = f"52:54:00:00:0{self.number}:0{index}"
            devices += ["-device", f"virtio-net-pci,netdev={port.netdev},mac={mac},romfile="]
        for name, kind in (("root", "qcow2"), ("settings", "raw"), ("data", "raw")):
            devices += ["-drive", f"file={DISKS / self.name / name},format={kind},if=virtio,cache=unsafe"]
        host.run(
            *NAMESPACE.enter, "qemu-system-x86_64", "-machine", "q35", "-nodefaults", "-display", "none", "-m", "4400",
            *(("-accel", "kvm", "-cpu", "host") if has_kvm else ("-accel", "tcg", "-cpu", "Nehalem")),
            "-kernel", built / "kernel", "-initrd", built / "initrd", "-append", KERNEL_ARGUMENTS, *devices,
            "-device", "virtio-rng-pci", "-serial", f"file:{self.directory / 'console.log'}",
            "-qmp", f"unix:{self.directory / 'monitor'},server=on,wait=off",
            "-pidfile", self.directory / "pid", "-daemonize",
        )  # fmt: skip

    def wait(self):
        try:
            ACCESS.wait("root", self.address, BOOT_SECONDS)
        except host.LabError as error:
            console = (self.directory / "console.log").read_text(errors="replace")[-2000:]
            raise host.LabError(f"{error}. Its console ends:\n{console}") from None

    def power_off(self):
        """Pull the plug. What the guest has not synced is lost."""
        if not self.is_up():
            return
        process = os.pidfd_open(int((self.directory / "pid").read_text()))
        with contextlib.suppress(ConnectionError):
            self.monitor("quit")
        ended = select.select([process], [], [], 60)[0]
        os.close(process)
        if not ended:
            raise host.LabError(f"waited 60 s for {self.name} to stop")


GUESTS = VM1, VM2, VM3 = Guest(1), Guest(2), Guest(3)


def _up(revive):
    """Boot the lab, or with `revive` the guests of it that are off. Returns whether there was no lab."""
    host.install_packages(*ssh.PACKAGES, *PACKAGES)
    with host.locked("up-vm"):
        fresh = not INVENTORY.exists()
        try:
            if fresh:
                down()
                _lay_out()
            off = [guest for guest in GUESTS if (fresh or revive) and not guest.is_up()]
            for guest in off:
                guest.power_on()
            with ThreadPoolExecutor() as pool:
                list(pool.map(Guest.wait, off))
            _write_inventory()
        except BaseException:
            down()
            raise
    return fresh


def down():
    host.require_root()
    for guest in GUESTS:
        guest.power_off()
    NAMESPACE.delete()
    for directory in (DIRECTORY, DISKS):
        shutil.rmtree(directory, ignore_errors=True)
    with contextlib.suppress(OSError):  # the container lab may have its files there
        host.RUNTIME.rmdir()


@contextlib.contextmanager
def running(keep=False):
    """The lab, left as it was found unless `keep`. An idle lab is frozen, since emulation burns a core on nothing."""
    host.require_root()
    host.CACHE.mkdir(parents=True, exist_ok=True)
    with (host.CACHE / ".vm-users.lock").open("w") as users:
        alone = _is_alone(users)  # otherwise a guest may be off because a test wants it so
        fcntl.flock(users, fcntl.LOCK_SH)
        fresh = _up(revive=alone)
        try:
            for guest in filter(Guest.is_up, GUESTS):
                guest.monitor("cont")
            yield
        finally:
            if _is_alone(users):
                if fresh and not keep:
                    down()
                for guest in filter(Guest.is_up, GUESTS):
                    guest.monitor("stop")


def environment():
    """For a command that is to use this checkout's collection and tools."""
    return {
        **os.environ,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "ANSIBLE_COLLECTIONS_PATH": str(host.ROOT / "collections"),
    }


def _is_alone(users):
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _lay_out():
    if not os.path.exists("/dev/net/tun"):
        raise host.Unavailable("it has no /dev/net/tun, for the guests' cables")
    NAMESPACE.create()
    NAMESPACE.add_bridge("mgmt", "198.19.0.0/24", controller="198.19.0.1")
    for one, other in itertools.combinations(GUESTS, 2):
        port = one.port_to(other)
        NAMESPACE.add_bridge(port.bridge, f"{port.address.rpartition('.')[0]}.0/24", mtu=port.mtu)
    built = image.build()
    client_key = ACCESS.make_client_key()
    (DIRECTORY / "image").symlink_to(built)
    host_keys = {}
    for guest in GUESTS:
        for port in guest.ports:
            tap = f"{guest.name}-{port.netdev}"
            NAMESPACE.ip(f"tuntap add {tap} mode tap", f"link set {tap} mtu {port.mtu} master {port.bridge} up")
        host_keys[guest.address] = ssh.make_key(guest.directory / "host_key")
        _make_disks(guest, built, client_key)
    ACCESS.write_config(NAMESPACE, host_keys)
    with ACCESS.config.open("a") as config:
        config.write("KexAlgorithms curve25519-sha256\n")  # the default takes an emulated guest seconds


def _make_disks(guest, built, client_key):
    files = {
        "boot.sh": Path(__file__).with_name("boot.sh").read_text(),
        "lab_bytecode.py": host.BYTECODE_HOOK.read_text(),
        "settings": f"NAME={guest.name}\n",
        "authorized_keys": client_key + "\n",
        "hosts": "127.0.0.1 localhost\n::1 localhost\n" + "".join(f"{each.address} {each.name}\n" for each in GUESTS),
        "links": "".join(
            f"link set {port.netdev} mtu {port.mtu} up\naddress add {port.address}/24 dev {port.netdev}\n"
            for port in guest.ports
        ),
    }
    for name, text in files.items():
        (guest.directory / name).write_text(text)
    disks = DISKS / guest.name
    disks.mkdir(parents=True)
    with tarfile.open(disks / "settings", "w") as archive:
        for name in (*files, "host_key"):
            archive.add(guest.directory / name, name)
    host.run("qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", built / "disk", disks / "root")
    image.make_disk(disks / "data", "1G")


def _write_inventory():
    variables = {
        "ansible_user": "lab",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_ssh_common_args": f"-F {ACCESS.config}",
        "ansible_timeout": 60,
    }
    hosts = {guest.name: {"ansible_host": guest.address} for guest in GUESTS}
    INVENTORY.write_text(json.dumps({"railyard": {"hosts": hosts, "vars": variables}}, indent=1))
