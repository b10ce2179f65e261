"""Setting guests up for NFS, and looking at them afterwards."""

import json
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.lab.host import ROOT, wait_for
from tests.lab.vm.guests import GUESTS, VM1, VM2, VM3

HEAD, WORKERS = VM1, (VM2, VM3)
IMAGE = "localhost/railyard-lab/small:1"
CODE = "/opt/railyard"

# A call through Ansible compiles its module each time, which is most of what a call costs under emulation.
CALL = """
import json, sys
from plugins.module_utils._core.deployment import Deployment
from plugins.module_utils._core.errors import NodeError
from plugins.module_utils._jobs import control, spec
from plugins.module_utils._nfs import attach, names, remove, requests, share

what, owner, name, arguments = json.load(sys.stdin)
deployment = Deployment(f"~{owner}/.local/state/railyard", name)
try:
    if what == "share":
        result = share.ensure(deployment, requests.ShareRequest(**arguments))
    elif what == "mount":
        result = attach.ensure(deployment, requests.MountRequest(**arguments))
    elif what == "start":
        result = control.start(deployment, "reader", spec.JobSpec(**arguments))
    elif what == "stop":
        result = {"changed": control.remove(deployment, "reader")}
    else:
        result = remove.absent(deployment, {"unshare": names.SHARE, "unmount": names.MOUNT}[what], False)
        deployment.release("")
except NodeError as error:
    result = {"failed": str(error), **error.details}
print(json.dumps(result))
"""

STATE = """
find /mnt /srv /data /etc/exports.d /etc/nfs.conf.d /etc/systemd/system /var/lib/railyard* /var/tmp/railyard* \
    /home/*/.local/state/railyard /root/.local/state/railyard 2>/dev/null | sort
find /home/*/.cache/huggingface /data -type f -printf '%p %m %u:%g %n links\n' 2>/dev/null | sort
grep -E 'nfs4|railyard' /proc/self/mounts
sort /var/lib/nfs/etab
ls /var/lib/docker/volumes /var/lib/containers/storage/volumes 2>/dev/null | grep railyard
pidof rpc.mountd
true
"""


def on_each(work, guests=GUESTS):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, guests))


def state():
    """All that sharing could leave behind or disturb, on each guest."""
    return on_each(lambda guest: guest.run("sh", "-c", STATE).stdout.splitlines())


def send(guest, directory, destination, user="root"):
    with tempfile.TemporaryFile() as stream:
        with tarfile.open(fileobj=stream, mode="w") as archive:
            archive.add(directory, ".", filter=lambda member: None if "__pycache__" in member.name else member)
        stream.seek(0)
        script = 'mkdir -p "$1" && tar --no-same-owner -xf - -C "$1"'
        guest.run("sh", "-c", script, "sh", destination, user=user, stdin=stream, timeout=600)


def send_code(guests=GUESTS):
    on_each(lambda guest: send(guest, ROOT / "plugins" / "module_utils", f"{CODE}/plugins/module_utils"), guests)


def call(guest, what, user="root", owner="", name="default", **arguments):
    """The work of the nfs_share and nfs_mount modules: share, mount, unshare or unmount. Or start or stop a job.

    With an `owner`, it is done in that user's deployment, as under `become`.
    """
    command = ("env", f"PYTHONPATH={CODE}", "python3", "-c", CALL)
    return json.loads(
        guest.run(*command, user=user, input=json.dumps([what, owner, name, arguments]), timeout=900).stdout
    )


def met(guest, what, **arguments):
    result = call(guest, what, **arguments)
    assert "failed" not in result, result
    return result


def start_reader(guest, file, user="root", volume=None):
    """A job that, like an engine, keeps the file open and goes on reading it from the server."""
    mounts = [{"source": volume, "target": "/m", "type": "volume"}]
    # As the job's own user: the small image has no chown to give root's files back with.
    uid = guest.run("id", "-u", user=user).stdout.strip()
    container = {"runtime": "docker", "image": IMAGE, "mounts": mounts, "user": uid} if volume else None
    script = (
        'exec 3<"$1"; while :; do dd if="$1" iflag=direct count=1 bs=4k of=/dev/null && touch reading; sleep 2; done'
    )
    job = met(guest, "start", user=user, argv=["sh", "-c", script, "sh", file], container=container, grace=1)
    wait_for(lambda: not guest.run("ls", f"{job['directory']}/reading", check=False).returncode, "the reader", 600)


def import_image(guest, runtime="docker"):
    guest.shell(f"{runtime} image inspect {IMAGE} || {runtime} import /opt/small-image.tar {IMAGE}", timeout=900)


def client_address(worker):
    return worker.port_to(HEAD).address


def server_address(worker):
    return HEAD.port_to(worker).address


def received(guest):
    """Bytes by interface."""
    rows = [line.split() for line in guest.run("cat", "/proc/net/dev").stdout.splitlines()[2:]]
    return {row[0].rstrip(":"): int(row[1]) for row in rows}


def try_mount(guest, address, remote, then="true", options="vers=4.2"):
    """Mount as a user would by hand, run `then` in it, and unmount."""
    script = (
        'place=$(mktemp -d); trap \'cd /; umount "$place"; rmdir "$place"\' EXIT; '
        f'mount -t nfs -o retry=0,{options} "$1" "$place" && cd "$place" && {then}'
    )
    return guest.run("sh", "-c", script, "sh", f"{address}:{remote}", check=False, timeout=300)


def private_files(directory, user="lab"):
    """Two files that only `user` can read, as nfs_share takes them."""
    HEAD.shell(f"mkdir -p {directory}; cd {directory}; umask 077; echo one >a; echo two >b; chown -R {user}: .")
    return {"config.json": f"{directory}/a", "sub/b": str(Path(directory, "b"))}
