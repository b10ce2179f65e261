import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ansible_collections.railyard.cluster.plugins.module_utils._containers.runtime import Runtime
from ansible_collections.railyard.cluster.plugins.module_utils._containers.spec import ContainerSpec, Environment, Mount
from ansible_collections.railyard.cluster.plugins.module_utils._core.errors import NodeError

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))


@given(TEXT, TEXT)
def test_no_path_can_add_an_option_to_a_mount(source, target):
    argument = Mount(f"/{source}", f"/{target}").argument().removeprefix("--mount=")
    assert list(csv.reader([argument])) == [["type=bind", f"source=/{source}", f"target=/{target}"]]


@given(st.dictionaries(st.from_regex(r"[A-Z_]{1,8}", fullmatch=True), TEXT))
def test_every_variable_arrives_whole_and_no_value_is_in_argv(variables):
    environment = Environment.of(variables, Runtime("docker"))
    from_file = dict(line.split("=", 1) for line in environment.stdin.split("\n")[:-1])
    assert {**from_file, **environment.client_env} == variables
    assert environment.arguments == ["--env-file=/dev/stdin", *(f"--env={name}" for name in environment.client_env)]


@pytest.mark.parametrize("value", ["two\nlines", "x" * 70_000])
def test_a_value_that_sudo_would_log_is_refused_without_showing_it(value):
    with pytest.raises(NodeError, match="The value of PEM") as refusal:
        Environment.of({"PEM": value}, Runtime("sudo-docker"))
    assert value not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "mount"),
    [
        ("/a:/b", Mount("/a", "/b")),
        ("/a:/b:ro", Mount("/a", "/b", read_only=True)),
        ("/my data:ro", Mount("/my data", "/my data", read_only=True)),
        ("~/x", Mount("/home/me/x", "/home/me/x")),
        ("cache:/cache:rw", Mount("cache", "/cache", "volume")),
    ],
)
def test_mounts_are_written_as_for_docker(text, mount):
    assert Mount.parse(text, "/home/me") == mount


@pytest.mark.parametrize("text", ["", "/a:b", "./a:/b", "/a:/b:z", ":/b", "cache"])
def test_a_mount_that_is_not_clear_is_refused(text):
    with pytest.raises(NodeError, match="mount"):
        Mount.parse(text, "/home/me")


@pytest.mark.parametrize("name", ["", "--privileged", "a b", "a\n", "x" * 600])
def test_an_image_name_is_never_an_option(name):
    with pytest.raises(NodeError, match="is not the name of an image"):
        ContainerSpec("docker", name)


def test_the_id_is_what_runs_and_the_command_follows_it():
    spec = ContainerSpec("docker", "a:1", "sha256:f", ["vllm", "serve"], ["--port", "1"], extra_args=["--cpus=2"])
    assert spec.arguments()[-6:] == ["--entrypoint=vllm", "--cpus=2", "sha256:f", "serve", "--port", "1"]


def test_an_unknown_field_is_named():
    with pytest.raises(NodeError, match="volumes"):
        ContainerSpec.load({"runtime": "docker", "image": "a", "volumes": []})
