"""The generated command lines, read by the newest official engines' own argument parsers."""

import json
import os
import subprocess

import pytest

from ansible_collections.railyard.cluster.plugins.plugin_utils.core.step import reveal
from tests.engines import installation
from tests.support.clusters import railed
from tests.support.serving import KEY, jobs_of, with_gpus

PRELUDE = """
import importlib.metadata, json, sys
def answer(parse):
    parsed = [vars(parse(argv)) for argv in json.loads(sys.argv[2])]
    print(json.dumps({"version": importlib.metadata.version(sys.argv[1]), "parsed": parsed}, default=str))
"""
PARSERS = {
    "vllm": """
import vllm.platforms
from vllm.platforms.cpu import CpuPlatform
vllm.platforms.current_platform = CpuPlatform()
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser
parser = FlexibleArgumentParser()
ServeSubcommand().subparser_init(parser.add_subparsers(dest="subparser"))
answer(lambda argv: parser.parse_args(argv[1:]))
""",
    "sglang": """
import argparse
from sglang.srt.server_args import ServerArgs
from sglang.srt.utils.server_args_config_parser import ConfigArgumentMerger
parser = argparse.ArgumentParser(allow_abbrev=False)
ServerArgs.add_cli_args(parser)
answer(lambda argv: parser.parse_args(ConfigArgumentMerger(parser).merge_config_with_args(argv[3:])))
""",
}
SHARED = {"nnodes": 2, "trust_remote_code": True}
EXPECTED = {
    "vllm": [
        {**SHARED, "tensor_parallel_size": 16, "node_rank": 0, "headless": False, "port": 8000, "master_port": 21001},
        {**SHARED, "pipeline_parallel_size": 1, "node_rank": 1, "headless": True, "served_model_name": ["acme/big"]},
        {"nnodes": 1, "tensor_parallel_size": 8, "host": "127.0.0.1", "trust_remote_code": False},
    ],
    "sglang": [
        {**SHARED, "tp_size": 16, "node_rank": 0, "api_key": KEY, "enable_metrics": True, "model_path": "/models/v1"},
        {**SHARED, "pp_size": 1, "node_rank": 1, "dist_init_addr": "10.0.0.1:21001", "served_model_name": "acme/big"},
        {"nnodes": 1, "tp_size": 8, "host": "127.0.0.1", "port": 8000, "api_key": None},
    ],
}


@pytest.mark.parametrize("engine", PARSERS)
def test_the_official_parser_reads_what_was_meant(engine, tmp_path):
    pair = jobs_of(with_gpus(railed(2, 1), 8), engine=engine, api_key=True, trust_remote_code=True)
    jobs = [*pair.values(), *jobs_of(with_gpus(railed(1, 1), 8), engine=engine).values()]
    for name, content in reveal(jobs[0]["secret_files"], {"api_key": KEY}).items():
        (tmp_path / name).write_text(content)
    lines = [
        [word.replace("/state/deployments/default/jobs/serve", str(tmp_path)) for word in job["argv"]] for job in jobs
    ]
    quiet = {name: value for name, value in jobs[0]["env"].items() if not value.startswith("/state")}
    done = subprocess.run(
        [installation.official(engine), "-c", PRELUDE + PARSERS[engine], engine, json.dumps(lines)],
        env=os.environ | quiet,
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout.splitlines()[-1])
    print(f"{engine} {answer['version']}")
    for parsed, expected in zip(answer["parsed"], EXPECTED[engine], strict=True):
        assert {key: parsed[key] for key in expected} == expected
