import json
import shlex
from dataclasses import dataclass

import pytest
import yaml

from tests.lab.nodes import LAB
from tests.lab.playbooks import LAB_INVENTORY, run_playbook

# Makes an image of 2 MB, named $1, whose /marker holds $2, with the command that follows.
MAKE_IMAGE = """
name=$1 marker=$2 root=$(mktemp -d); shift 2
chmod 755 "$root"; mkdir "$root/bin"; cp /bin/busybox "$root/bin"; echo "$marker" >"$root/marker"
for tool in sh sleep cat chown stat mkdir touch; do ln -s busybox "$root/bin/$tool"; done
tar -C "$root" --sort=name --mtime=@0 --owner=0 --group=0 -c . | "$@" import --change 'ENV PATH=/bin' - "$name"
rm -r "$root"
"""


@dataclass(frozen=True)
class Machine:
    """A node as the scenario's inventory uses it."""

    name: str
    user: str
    runtime: str

    @property
    def cli(self):
        return self.runtime.replace("-", " ").split()

    def run(self, *argv, **options):
        return LAB.access.run(self.user, LAB.node(self.name).address, *argv, **options).stdout.strip()

    def ask(self, words, **options):
        """Run the container runtime."""
        return self.run(*self.cli, *shlex.split(words), **options)

    def make_image(self, name, marker):
        self.run("sh", "-ec", MAKE_IMAGE, "sh", name, marker, *self.cli)


@pytest.fixture(scope="session")
def machines():
    return [
        Machine("node1", "plain", "docker"),
        Machine("node2", "lab", "sudo-docker"),
        Machine("node3", "lab", "podman"),
    ]


@pytest.fixture(scope="module")
def modules(scenario, tmp_path_factory):
    """Runs tasks, given by name, on all nodes in one play. Gives {task: {node: result}}, and the output."""

    def run(*arguments, **tasks):
        scratch = tmp_path_factory.mktemp("modules")
        steps = [{"name": name, "register": name, "ignore_errors": True, **task} for name, task in tasks.items()]
        results = "{{ {" + ", ".join(f"'{name}': {name}" for name in tasks) + "} | to_json }}"
        keep = {"content": results, "dest": f"{scratch}/{{{{ inventory_hostname }}}}.json"}
        defaults = {"deployment": "modules", "runtime": "{{ railyard_container_runtime | default('auto') }}"}
        play = {
            "hosts": "railyard",
            "gather_facts": False,
            "module_defaults": {f"railyard.cluster.{name}": {**defaults} for name in ("container", "container_image")},
            "tasks": [*steps, {"copy": keep, "delegate_to": "localhost", "diff": False}],
        }
        (scratch / "play.yml").write_text(yaml.safe_dump([play]))
        inventories = [LAB_INVENTORY, scenario / "inventory.yml"]
        output = run_playbook(scratch / "play.yml", inventories, scratch, *arguments).passed().output
        by_node = {path.stem: json.loads(path.read_text()) for path in scratch.glob("node*.json")}
        return {name: {node: found[name] for node, found in by_node.items()} for name in tasks}, output

    return run
