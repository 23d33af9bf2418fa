"""Which ops torch.autocast narrows, widens or promotes. They are those that it does on CUDA."""

import functools
from typing import Any, Callable

import torch

from berth.torch import _private
from berth.torch._kernels import is_here

_NARROWED = """
    conv1d conv2d conv3d conv1d.padding conv2d.padding conv3d.padding conv_transpose1d
    conv_transpose2d.input conv_transpose3d.input convolution prelu addmm addmv addr matmul einsum
    mm mv linalg_vecdot linear addbmm baddbmm bmm chain_matmul linalg_multi_dot lstm_cell gru_cell
    rnn_tanh_cell rnn_relu_cell lstm.input gru.input scaled_dot_product_attention
"""
_WIDENED = """
    acos asin cosh erfinv exp expm1 log log10 log2 log1p reciprocal rsqrt sinh tan pow.Tensor_Scalar
    pow.Tensor_Tensor pow.Scalar softplus layer_norm native_layer_norm group_norm rms_norm
    cosine_similarity poisson_nll_loss cosine_embedding_loss nll_loss nll_loss2d
    hinge_embedding_loss
    kl_div l1_loss smooth_l1_loss huber_loss mse_loss margin_ranking_loss multilabel_margin_loss
    soft_margin_loss triplet_margin_loss multi_margin_loss binary_cross_entropy_with_logits dist
    pdist cdist renorm logsumexp upsample_nearest1d upsample_nearest2d upsample_nearest3d
    upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d prod prod.dim_int
    softmax.int log_softmax.int cumprod cumsum linalg_vector_norm linalg_matrix_norm sum
    sum.dim_IntList norm.Scalar norm.ScalarOpt_dim
"""
_PROMOTED = """
    addcdiv addcmul atan2 bilinear cross dot vdot grid_sampler index_put tensordot scatter_add
"""


def _is_eligible(value: Any) -> bool:
    return is_here(value) and value.is_floating_point() and value.dtype != torch.float64


def _narrow(arguments: Any) -> Any:
    return torch.get_autocast_dtype(_private.NAME)


def _widest(arguments: Any) -> Any:
    types = {x.dtype for x in _private.leaves_of(arguments) if _is_eligible(x)}
    return types.pop() if len(types) == 1 else torch.float32


def _run(op: Any, choose: Callable[[Any], Any], *args: Any, **kwargs: Any) -> Any:
    dtype = choose(args)
    with _private.without_autocast():
        args, kwargs = _private.map_tensors(
            lambda x: x.to(dtype) if _is_eligible(x) else x, (args, kwargs)
        )
        return op(*args, **kwargs)


def register() -> None:
    key = "Autocast" + _private.KEY
    _private.library("_", key).fallback(torch.library.fallthrough_kernel)
    library = _private.library("aten", key)
    for names, choose in (
        (_NARROWED, _narrow),
        (_WIDENED, lambda _: torch.float32),
        (_PROMOTED, _widest),
    ):
        for name in names.split():
            library.impl(name, functools.partial(_run, _private.op_named(name), choose))
