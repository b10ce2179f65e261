"""Injects the fault that FAULT names into the rank that FAULTY_RANK names. Python imports this from PYTHONPATH."""

import itertools
import os
import signal


def before_call(number, action):
    """Run `action` as this rank begins its `number`th all-reduce."""
    import torch.distributed as dist

    real, calls = dist.all_reduce, itertools.count(1)

    def all_reduce(*args, **options):
        if next(calls) == number:
            action()
        return real(*args, **options)

    dist.all_reduce = all_reduce


def corrupt_result():
    """One bit of one value of one bf16 sum, after the sum."""
    import torch
    import torch.distributed as dist

    real, sums = dist.all_reduce, itertools.count(1)

    def all_reduce(tensor, *args, **options):
        real(tensor, *args, **options)
        if tensor.dtype == torch.bfloat16 and next(sums) == 40:
            tensor.view(torch.int16)[77] ^= 1

    dist.all_reduce = all_reduce


def corrupt_what_is_sent():
    """As a bad DMA read would: every rank gets the same wrong answers."""
    import torch
    import torch.distributed as dist

    def spoiling(real, sent):
        def collective(*args, **options):
            if args[sent].dtype in (torch.bfloat16, torch.int32):
                args[sent][5] += 3
            return real(*args, **options)

        return collective

    dist.all_reduce = spoiling(dist.all_reduce, 0)
    for name in filter(vars(dist).__contains__, ("all_gather_single", "all_gather_into_tensor")):
        setattr(dist, name, spoiling(getattr(dist, name), 1))


FAULTS = {
    "killed": lambda: before_call(30, lambda: os.kill(os.getpid(), signal.SIGKILL)),
    "frozen": lambda: before_call(30, lambda: os.kill(os.getpid(), signal.SIGSTOP)),
    "corrupt result": corrupt_result,
    "corrupt sending": corrupt_what_is_sent,
}

if "RANK" in os.environ and os.environ["RANK"] == os.environ.get("FAULTY_RANK"):
    FAULTS[os.environ["FAULT"]]()
