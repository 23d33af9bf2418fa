"""Products, layers and fused optimizers that are spelled with the server's ops."""

from typing import Any, List, Sequence, Tuple

import torch

from berth.torch._calls import ServerOp
from berth.torch._index_ops import count_to
from berth.torch._kernels import aten, kernel


@kernel("mv")
def _mv(self: Any, vector: Any) -> Any:
    return (
        self.mm(vector[:, None]).view(len(self))
        if (self.dim(), vector.dim()) == (2, 1)
        else NotImplemented
    )


@kernel("addbmm")
def _addbmm(self: Any, first: Any, second: Any, **factors: Any) -> Any:
    return self.addmm(first.transpose(0, 1).flatten(1), second.flatten(0, 1), **factors)


@kernel("embedding_renorm_")
def _renormalize(self: Any, indices: Any, most: float, order: float) -> Any:
    rows = self[indices.flatten()]
    norms = torch.linalg.vector_norm(rows, order, 1, True)
    self[indices.flatten()] = torch.where(norms > most, rows * (most / (norms + 1e-7)), rows)
    return self


# Unlike native_batch_norm, it says in its schema that it changes the statistics.
_normalize = ServerOp(aten._native_batch_norm_legit.default, "_native_batch_norm_legit")


@kernel("native_batch_norm", "_native_batch_norm_legit")
def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *settings: Any) -> Any:
    if mean is None:
        return aten._native_batch_norm_legit.no_stats(x, weight, bias, *settings)
    y, *saved = _normalize(x, weight, bias, mean, variance, *settings)
    is_training = settings[0]
    return (y, *(saved if is_training else [each.new_empty(0) for each in saved]))


@kernel("_weight_norm_interface_backward")
def _weight_norm_gradient(gradient: Any, v: Any, g: Any, norms: Any, dim: int) -> Tuple[Any, Any]:
    along = (gradient * v).sum(
        [axis for axis in range(v.dim()) if axis != dim], keepdim=True
    ) / norms
    return g / norms * (gradient - v * along / norms), along.view(g.shape)


def _adaptive_max(self: Any, sizes: Sequence[int]) -> Any:
    """One axis at a time, from the last. Short windows repeat their last cell."""
    if not self.numel() or 0 in sizes:
        return NotImplemented
    image = self.shape[-len(sizes) :]
    values, places = self, count_to(image.numel()).view(image).expand(self.shape)
    for back, (length, size) in enumerate(zip(reversed(image), reversed(sizes))):
        axis, cells = self.dim() - 1 - back, count_to(size)[:, None]
        last = ((cells + 1) * length + size - 1) // size - 1
        windows = torch.minimum(cells * length // size + count_to(-(-length // size) + 1), last)
        picked = (slice(None),) * axis + (windows,)
        values, best = values[picked].max(axis + 1)
        places = places[picked].gather(axis + 1, best.unsqueeze(axis + 1)).squeeze(axis + 1)
    return values, places


kernel("adaptive_max_pool2d", "adaptive_max_pool3d")(_adaptive_max)


def _unpool(axes: int, gradient: Any, self: Any, places: Any) -> Any:
    zeros = torch.zeros_like(self).flatten(-axes)
    return zeros.scatter_add(-1, places.flatten(-axes), gradient.flatten(-axes)).view(self.shape)


kernel("adaptive_max_pool2d_backward")(lambda *args: _unpool(2, *args))
kernel("adaptive_max_pool3d_backward")(lambda *args: _unpool(3, *args))

_BAG_MEAN, _BAG_MAX = 1, 2


@kernel("_embedding_bag", "_embedding_bag_forward_only")
def _bags(
    table: Any,
    indices: Any,
    offsets: Any,
    by_frequency: bool = False,
    mode: int = 0,
    sparse: bool = False,
    weights: Any = None,
    has_end: bool = False,
    padding: int = -1,
) -> Any:
    count = len(offsets) - has_end
    if mode == _BAG_MAX or not count:
        return NotImplemented
    bags = torch.searchsorted(offsets[:count], count_to(len(indices)), right=True) - 1
    is_kept = indices != padding
    rows = (
        table.index_select(0, indices)
        * (is_kept if weights is None else weights * is_kept)[:, None]
    )
    sums = table.new_zeros(count, table.shape[1]).index_add(0, bags, rows)
    sizes = bags.new_zeros(count).index_add(0, bags, is_kept.long()).to(indices.dtype)
    return (
        sums / sizes.clamp_min(1)[:, None] if mode == _BAG_MEAN else sums,
        bags.to(indices.dtype),
        sizes,
        sizes.clone(),
    )


@kernel("_embedding_bag_backward")
def _bag_gradient(
    gradient: Any, indices: Any, offsets: Any, bags: Any, sizes: Any, _: Any, *rest: Any
) -> Any:
    count, by_frequency, mode, sparse, weights, padding = (*rest, -1)[:6]
    if mode == _BAG_MAX or sparse or by_frequency:
        return NotImplemented
    rows = (gradient / sizes.clamp_min(1)[:, None] if mode == _BAG_MEAN else gradient)[bags]
    rows = rows if weights is None else rows * weights[:, None]
    return aten.embedding_dense_backward(rows, indices, count, padding, False)


class _Scaling:
    """What a GradScaler tells a fused optimizer: the gradients' scale, and whether to skip."""

    def __init__(self, maximize: bool, grad_scale: Any = None, found_inf: Any = None) -> None:
        self._maximize, self._scale, self._found_inf = maximize, grad_scale, found_inf

    def gradient(self, gradient: Any) -> Any:
        if self._scale is not None:
            self.update(gradient, gradient / self._scale)
        return -gradient if self._maximize else gradient

    def update(self, tensor: Any, value: Any) -> Any:
        if self._found_inf is not None:
            value = torch.where(self._found_inf.view([]) > 0, tensor, value)
        return tensor.copy_(value)


def _adam(
    decouples: bool,
    *lists: List[Any],
    lr: Any,
    beta1: float,
    beta2: float,
    weight_decay: float,
    eps: float,
    amsgrad: bool,
    **rest: Any,
) -> None:
    scaling = _Scaling(**rest)
    weights, gradients, means, squares, peaks, steps = lists
    counts = torch.stack(steps).double()
    rates, corrections = (-lr / (1 - beta1**counts)).float(), (1 - beta2**counts).rsqrt().float()
    for i, (weight, rate, correction) in enumerate(
        zip(weights, rates.unbind(), corrections.unbind())
    ):
        gradient, decayed = scaling.gradient(gradients[i]), weight
        if weight_decay and decouples:
            decayed = weight * (1 - lr * weight_decay)
        elif weight_decay:
            gradient = gradient.add(weight, alpha=weight_decay)
        mean = scaling.update(means[i], means[i].lerp(gradient, 1 - beta1))
        square = scaling.update(
            squares[i], (squares[i] * beta2).addcmul_(gradient, gradient, value=1 - beta2)
        )
        if amsgrad:
            square = scaling.update(peaks[i], torch.maximum(peaks[i], square))
        scaling.update(
            weight, decayed.addcdiv(mean * rate, square.sqrt().mul_(correction).add_(eps))
        )


kernel("_fused_adam_", "_fused_adam_.tensor_lr")(
    lambda *args, **kwargs: _adam(False, *args, **kwargs)
)
kernel("_fused_adamw_", "_fused_adamw_.tensor_lr")(
    lambda *args, **kwargs: _adam(True, *args, **kwargs)
)


@kernel("_fused_sgd_", "_fused_sgd_.tensor_lr")
def _sgd(
    weights: List[Any],
    gradients: List[Any],
    velocities: List[Any],
    *,
    weight_decay: float,
    momentum: float,
    lr: Any,
    dampening: float,
    nesterov: bool,
    is_first_step: bool,
    **rest: Any,
) -> None:
    scaling = _Scaling(**rest)
    for i, weight in enumerate(weights):
        step = scaling.gradient(gradients[i])
        if weight_decay:
            step = step.add(weight, alpha=weight_decay)
        if velocities:
            velocity = (
                step
                if is_first_step
                else (velocities[i] * momentum).add_(step, alpha=1 - dampening)
            )
            scaling.update(velocities[i], velocity)
            step = step.add(velocity, alpha=momentum) if nesterov else velocity
        scaling.update(weight, weight - step * lr)


@kernel("_amp_foreach_non_finite_check_and_unscale_")
def _unscale(gradients: List[Any], found_inf: Any, inverse_scale: Any) -> None:
    for gradient in gradients:
        found_inf.masked_fill_(~gradient.isfinite().all(), 1)
        gradient.mul_(inverse_scale.view([]))


@kernel("_amp_update_scale_")
def _update_scale(
    scale: Any, streak: Any, found_inf: Any, growth: float, backoff: float, interval: int
) -> Any:
    has_failed, is_due, grown = found_inf.view([]) > 0, streak + 1 == interval, scale * growth
    kept = torch.where(is_due & grown.isfinite(), grown, scale)
    streak.copy_(torch.where(has_failed | is_due, 0, streak + 1))
    return scale.copy_(torch.where(has_failed, scale * backoff, kept))
