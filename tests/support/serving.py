"""Planning how constructed machines would serve a model."""

from ansible_collections.railyard.cluster.plugins.plugin_utils.serve.launch import planned_jobs
from tests.support.clusters import run_of

CONFIG = {"attention_heads": 64, "key_value_heads": 8, "layers": 80}
KEY = "sk-0123456789"


def deploy_run(cluster, config=CONFIG, size=2**30, **settings):
    """A deploy that has got as far as its weights."""
    run = run_of(cluster, flow="deploy", **{"model": "acme/big", "engine": "vllm", **settings})
    run.secrets = {"api_key": KEY}
    for node in run.nodes.values():
        deployment = {"directory": "/state/deployments/default", "state_dir": "/state", "venv": None, "uid": 1000}
        node.seen["deployment"] = deployment | {
            "entries": [],
            "jobs": {},
            "lease": None,
            "others": {},
            "revision": None,
        }
        node.seen["sockets"] = {"listening": []}
        node.seen["engines"] = {"programs": {"vllm": "/usr/bin/vllm"}}
    weights = {"path": "/models/v1", "identity": "i1", "version": "v1", "mounts": [], "bytes": size, "config": config}
    run.sections["weights"] = weights
    return run


def jobs_of(cluster, **settings):
    return planned_jobs(deploy_run(cluster, **settings))


def with_gpus(cluster, count):
    return [machine.gpu(count=count) for machine in cluster]
