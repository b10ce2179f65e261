"""`vllm bench serve`."""

from __future__ import annotations

from ..._jobs.spec import JobSpec
from ..figures import Trial
from ..target import Target
from .base import REPORT, Client, flags


class Vllm(Client):
    modules = ("vllm.entrypoints.cli.main",)

    def job(self, batch: list[Trial], target: Target, ignore_eos: bool) -> JobSpec:
        (trial,) = batch
        options = flags(
            backend="openai",
            base_url=target.url,
            endpoint="/v1/completions",
            model=target.model_path,
            served_model_name=target.endpoint.model,
            trust_remote_code=target.trust_remote_code,
            dataset_name="random",
            random_input_len=trial.input_tokens,
            random_output_len=trial.output_tokens,
            random_range_ratio=0,  # here 0 fixes the lengths
            num_prompts=trial.requests,
            max_concurrency=trial.concurrency,
            seed=trial.seed,
            temperature=0,
            ignore_eos=True,
            disable_tqdm=True,
            save_result=True,
            save_detailed=True,
            result_filename=REPORT,
        )
        return JobSpec(argv=["bench", "serve", *options])
