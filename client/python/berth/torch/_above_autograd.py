"""Ops that are caught above autograd: to keep them whole, or so that it derives their gradients."""

import functools
from typing import Any, List, Optional, Sequence, Tuple

import torch
from torch.nn import functional

from berth.torch import _private
from berth.torch._calls import record_own
from berth.torch._kernels import aten, empty

_MOST_STEPS = 1024  # Of one op.
_NEAREST = 1  # Among the interpolations of grid_sample.


def _attend(
    query: Any,
    key: Any,
    value: Any,
    mask: Any = None,
    dropout: float = 0,
    is_causal: bool = False,
    scale: Optional[float] = None,
    enable_gqa: bool = False,
) -> Any:
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill(~mask, float("-inf"))
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    parts = query, key, value
    is_tiled = (
        all(x.dim() == 4 and x.numel() and x.dtype == query.dtype for x in parts)
        and query.shape[:2] == key.shape[:2]
        and key.shape == value.shape
        and query.shape[3] == key.shape[3]
        and not dropout
        and (mask is None or not (mask.requires_grad or is_causal))
    )
    if not is_tiled:
        return aten._scaled_dot_product_attention_math(
            *parts, mask, dropout, is_causal, scale=scale
        )[0]
    if mask is not None:
        mask = mask.expand(*query.shape[:3], key.shape[2])
    tiled = aten._scaled_dot_product_flash_attention_for_cpu
    return tiled(*parts, 0.0, is_causal, attn_mask=mask, scale=scale)[0]


class _Recurrence(torch.autograd.Function):  # type: ignore[misc]
    """From what its inputs add to an LSTM's gates, gives all outputs and the last cell."""

    @staticmethod
    def forward(context: Any, gates: Any, output: Any, cell: Any, weight: Any) -> Tuple[Any, Any]:
        sizes, wide = (len(gates), *cell.shape), torch.promote_types(gates.dtype, torch.float32)
        results = (
            empty(sizes, gates.dtype),
            empty(sizes, wide),
            empty([4 * len(gates), *cell.shape], wide),
        )
        record_own("lstm", results, gates=gates, output=output, cell=cell, weight=weight)
        context.save_for_backward(*results, output, cell, weight)
        return results[0], results[1][-1].to(cell.dtype, copy=True)

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, d_outputs: Any, d_cell: Any) -> Tuple[Any, ...]:
        outputs, cells, gates, output, cell, weight = context.saved_tensors
        d_gates = empty([*outputs.shape[:2], len(weight)], outputs.dtype)
        results = d_gates, torch.empty_like(output), torch.empty_like(cell)
        given = {"grad_outputs": d_outputs, "grad_cell": d_cell}
        record_own(
            "lstm_backward", results, cells=cells, gates=gates, cell=cell, weight=weight, **given
        )
        before = torch.cat([output[None], outputs[:-1]])
        return (*results, d_gates.flatten(0, 1).T @ before.flatten(0, 1))


def _lstm_direction(x: Any, output: Any, cell: Any, weights: Sequence[Any]) -> Tuple[Any, Any, Any]:
    gates = functional.linear(x, weights[0], weights[2] + weights[3] if len(weights) == 4 else None)
    output, weight, parts = output.to(gates.dtype), weights[1].to(gates.dtype), []
    for steps in gates.split(_MOST_STEPS) if len(gates) > _MOST_STEPS else [gates]:
        outputs, cell = _Recurrence.apply(steps, output, cell, weight)
        parts.append(outputs)
        output = outputs[-1]
    return torch.cat(parts), output, cell


def _lstm(x: Any, state: Sequence[Any], weights: List[Any], *settings: Any) -> Any:
    has_biases, layers, dropout, is_training, is_bidirectional, is_batch_first = settings
    each, directions = 4 if has_biases else 2, 1 + is_bidirectional
    if len(weights) != each * directions * layers or not x.numel():  # It has projections.
        return _private.run_kernel(
            aten.lstm.input, "CompositeImplicitAutograd", x, state, weights, *settings
        )
    x, ends = x.transpose(0, 1) if is_batch_first else x, []
    for layer in range(layers):
        sides = []
        for i in range(layer * directions, (layer + 1) * directions):
            is_reversed = i % directions == 1
            own = weights[i * each : (i + 1) * each]
            outputs, *end = _lstm_direction(
                x.flip(0) if is_reversed else x, state[0][i], state[1][i], own
            )
            sides.append(outputs.flip(0) if is_reversed else outputs)
            ends.append(end)
        x = torch.cat(sides, 2)
        if layer + 1 < layers:
            x = functional.dropout(x, dropout, is_training)
    return (x.transpose(0, 1) if is_batch_first else x, *map(torch.stack, zip(*ends)))


def _biased(gates: Any, bias: Any) -> Any:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Any, hidden: Any, cell: Any, input_bias: Any = None, hidden_bias: Any = None
) -> Any:
    admit, keep, new, show = (_biased(inputs, input_bias) + _biased(hidden, hidden_bias)).chunk(
        4, 1
    )
    cell = keep.sigmoid() * cell + admit.sigmoid() * new.tanh()
    return show.sigmoid() * cell.tanh(), cell, cell.new_empty(0)


def _gru_cell(
    inputs: Any, hidden: Any, output: Any, input_bias: Any = None, hidden_bias: Any = None
) -> Any:
    x, h = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    new = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return new + (x[1] + h[1]).sigmoid() * (output - new), output.new_empty(0)


def _distances(first: Any, second: Any, order: float, mode: Optional[int] = None) -> Any:
    differences = first.unsqueeze(-2) - second.unsqueeze(-3)
    if order == 0:  # A count, whose gradient is zero and not absent.
        return differences.sign().abs().sum(-1)
    return (
        torch.linalg.vector_norm(differences, order, -1)
        if differences.numel()
        else differences.sum(-1)
    )


def _pair_distances(self: Any, order: float = 2) -> Any:
    rows, columns = torch.triu_indices(len(self), len(self), 1, device="cpu")
    return _distances(self, self, order)[rows, columns]


def _decomposed(name: str, *args: Any) -> Any:
    decomposition = _private.decomposition_of(_private.op_named(name))
    assert decomposition
    return decomposition(*args)


def _sampled(image: Any, grid: Any, interpolation: int, *options: Any) -> Any:
    sampled = _decomposed("grid_sampler_2d", image, grid, interpolation, *options)
    # The nearest pixel's gradient for the grid is zero, and not absent.
    return sampled + grid[..., :0].sum() if interpolation == _NEAREST else sampled


OPS = {
    "_cdist_forward": _distances,
    "_pdist_forward": _pair_distances,
    "grid_sampler_2d": _sampled,
    **{
        name: functools.partial(_decomposed, name)
        for name in ["replication_pad1d", "replication_pad2d", "replication_pad3d"]
    },
    "scaled_dot_product_attention": _attend,
    "lstm.input": _lstm,
    "_thnn_fused_lstm_cell": _lstm_cell,
    "_thnn_fused_gru_cell": _gru_cell,
}


def register() -> None:
    for key in _private.KEY, "Autograd" + _private.KEY:
        library = _private.library("aten", key)
        for name, function in OPS.items():
            library.impl(name, function)
