"""Runs PyTorch's own sample inputs for each op on the CPU and on Berth, and compares.

    python op_info.py --target ADDRESS [--sample N] [--inputs K] [--gradients] [NAME...]

An entry is "server" if all its inputs agree with no op run on the client, and "fallback" if they
agree otherwise. Any other is a failure, unless UNDEFINED says why the two may differ.
"""

import argparse
import collections
import random
import sys
import types
import unittest
import warnings

import berth.torch
import torch
from torch.utils._pytree import tree_leaves, tree_map

# PyTorch's table imports this for its own test runner.
sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))
from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

NOT_INITIALIZED = """empty empty_like empty_permuted empty_strided new_empty new_empty_strided
    resize_ resize_as_"""
RANDOM = """bernoulli cauchy exponential geometric log_normal multinomial normal normal.in_place
    normal.number_mean rand_like randint randint_like randn randn_like uniform nn.functional.dropout
    nn.functional.dropout2d nn.functional.dropout3d nn.functional.alpha_dropout nn.functional.rrelu
    nn.functional.feature_alpha_dropout.with_train nn.functional.fractional_max_pool2d
    nn.functional.fractional_max_pool3d nn.functional.scaled_dot_product_attention
    nn.functional.multi_head_attention_forward pca_lowrank svd_lowrank"""
# Only the shapes and types of these are compared.
UNDEFINED = {*NOT_INITIALIZED.split(), *RANDOM.split()}
SPARSE = {"to_sparse", "sparse.mm.reduce", "sparse.sampled_addmm"}


def name_of(entry):
    return ".".join(filter(None, [entry.name, entry.variant_test_name]))


def moved(value, device):
    """With its strides and the rest of its storage, which some ops look at."""
    if not isinstance(value, torch.Tensor):
        return device if isinstance(value, (str, torch.device)) and str(value) == "cpu" else value
    whole = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
    there = whole.to(device, copy=True).as_strided(
        value.shape, value.stride(), value.storage_offset()
    )
    return there.requires_grad_(value.requires_grad)


def results_of(entry, sample, device):
    x, args, kwargs = tree_map(
        lambda x: moved(x, device), (sample.input, sample.args, sample.kwargs)
    )
    if entry.name == "tensor_split" and args and isinstance(args[0], torch.Tensor):
        args = (args[0].cpu(), *args[1:])  # As on CUDA.
    results = tree_leaves(entry(x, *args, **kwargs))
    inputs = [x for x in tree_leaves((x, args, kwargs)) if torch.is_tensor(x) and x.requires_grad]
    outputs = [y for y in results if torch.is_tensor(y) and y.requires_grad]
    if inputs and outputs:
        weights = [torch.linspace(-1, 2, y.numel()).view(y.shape).to(y) for y in outputs]
        results += torch.autograd.grad(outputs, inputs, weights, allow_unused=True)
    return [y.detach().cpu() if torch.is_tensor(y) else y for y in results]


def compare(entry, dtype, count, with_gradients):
    """None if the CPU cannot run it."""
    torch.manual_seed(0)
    needs_gradients = with_gradients and entry.supports_autograd
    samples = list(entry.sample_inputs("cpu", dtype, requires_grad=needs_gradients))
    before, compared = berth.torch.stats()["fallbacks"], 0
    for sample in random.Random(0).sample(samples, min(count, len(samples))):
        try:
            wanted = results_of(entry, sample, "cpu")
        except Exception:
            continue
        got = results_of(entry, sample, "berth")
        compared += 1
        if name_of(entry) in UNDEFINED:
            wanted, got = (
                [y.zero_() if torch.is_tensor(y) else y for y in x] for x in (wanted, got)
            )
        tolerance = 1e-3 if dtype.itemsize > 2 else 5e-2
        torch.testing.assert_close(got, wanted, rtol=tolerance, atol=tolerance / 10, equal_nan=True)
    if compared:
        return "server" if berth.torch.stats()["fallbacks"] == before else "fallback"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", required=True)
    parser.add_argument("--sample", type=int, help="how many entries, chosen with a fixed seed")
    parser.add_argument("--inputs", type=int, default=1000, help="at most, for each entry")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--gradients", action="store_true")
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    berth.torch.connect(args.target)
    warnings.simplefilter("ignore")
    dtype = getattr(torch, args.dtype)
    entries = [x for x in op_db if dtype in x.supported_dtypes("cpu") and name_of(x) not in SPARSE]
    entries = [x for x in entries if name_of(x) in args.names or not args.names]
    outcomes = collections.defaultdict(list)
    for entry in random.Random(0).sample(entries, args.sample) if args.sample else entries:
        try:
            outcome = compare(entry, dtype, args.inputs, args.gradients)
        except Exception as error:
            outcome = "failed"
            said = " ".join(str(error).split())[:200]
            print(f"FAIL {name_of(entry)}: {type(error).__name__}: {said}", flush=True)
        outcomes[outcome].append(name_of(entry))
    print("with the fallback:", *outcomes["fallback"])
    server, fallback, failed = (len(outcomes[x]) for x in ("server", "fallback", "failed"))
    print(f"{server} on the server, {fallback} with the fallback")
    print(f"{server + fallback} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
