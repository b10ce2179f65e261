"""Our load figures beside guidellm's own, run by hand against the same server.

The server is the stand-in, whose pace is steady: a CPU engine's own noise would hide any difference.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmark.row import Row
from tests.support.task_bench import Bench, model_path

LAB = None
CONCURRENCY, REQUESTS, INPUT, OUTPUT, REPEATS = 2, 12, 64, 32, 3
NOISE = 0.05  # or the spread of the runs by hand, if that is wider


def by_hand(port, tokenizer, directory):
    """The command line that a user would type, and the figures that guidellm works out itself."""
    options = {
        "backend": f"kind=openai_http,target=http://127.0.0.1:{port},request_format=/v1/completions",
        "profile": "kind=concurrent",
        "constraint": f"kind=max_requests,count={REQUESTS}",
        "tokenizer": f"kind=huggingface_auto,model={tokenizer}",
        "data": f"kind=synthetic_text,prompt_tokens={INPUT},output_tokens={OUTPUT}",
        "output": "kind=json,path=report.json",
    }
    argv = [sys.executable, "-m", "guidellm", "run", *(f"--{name}={value}" for name, value in options.items())]
    argv += ["--override", "profile.streams", ",".join([str(CONCURRENCY)] * REPEATS)]
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "no_proxy": "*"}
    subprocess.run(argv, cwd=directory, env=environment, capture_output=True, check=True, timeout=600)
    metrics = [each["metrics"] for each in json.loads((directory / "report.json").read_text())["benchmarks"]]
    return {
        "tokens/s": [each["output_tokens_per_second"]["successful"]["mean"] for each in metrics],
        "ms between tokens": [each["inter_token_latency_ms"]["successful"]["mean"] for each in metrics],
    }


def measure():
    tokenizer = model_path()
    sweep = {"concurrency": CONCURRENCY, "requests": REQUESTS, "input_tokens": INPUT, "output_tokens": OUTPUT}
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(directory)
        try:
            bench.serve("--token-seconds", 0.02)
            (result,) = bench.run(
                {"kind": "load", "client": "guidellm", "repeats": REPEATS, **sweep}, tokenizer=tokenizer
            )
            theirs = by_hand(bench.port, tokenizer, Path(directory))
        finally:
            bench.close()
    assert result["status"] == "pass", result["problem"]
    figures = result["load"]["points"][0]["figures"]
    ours = {"tokens/s": figures["output_tokens_per_s"], "ms between tokens": figures["itl_ms"]["mean"]}
    rows = []
    for unit, values in theirs.items():
        middle = statistics.median(values)
        noise = max(NOISE * middle, max(values) - min(values))
        baseline = f"{middle:.1f} by hand ({min(values):.1f} to {max(values):.1f})"
        met = abs(ours[unit] - middle) <= noise
        rows.append(Row(f"Load task with guidellm, {unit}", f"{ours[unit]:.1f}", baseline, f"within {noise:.1f}", met))
    return rows
