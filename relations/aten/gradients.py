"""The backward operators of Core ATen. Autograd derives their calls from forward ones, whose shapes they give back."""

from collections.abc import Sequence

from relsolve import Dim, Reporter, Tensor, TensorType, TupleType, Type, Unknown

from .common import Dims, operator

_UNCHECKED = "its operands are not checked against each other"


def _give_wanted(r: Reporter, out: Type, wanted: Sequence[bool], *gradients: TensorType) -> None:
    """Torch gives no tensor for a gradient that is not wanted, so its type stays unknown."""
    r.gap(_UNCHECKED)
    r.require(len(wanted) == len(gradients), "the mask has an entry for each gradient")
    r.assign(out, TupleType([each if flag else Unknown() for each, flag in zip(gradients, wanted, strict=True)]))


@operator("_adaptive_avg_pool2d_backward avg_pool2d_backward max_pool2d_with_indices_backward")
def pool_backward(
    r: Reporter,
    grad_output: Tensor,
    x: Tensor,
    indices: Tensor | None,
    out: Tensor,
    *,
    kernel_size: Dims = (),
    stride: Dims = (),
    padding: Dims = (),
    dilation: Dims = (),
    ceil_mode: bool = False,
) -> None:
    r.gap(_UNCHECKED)
    r.assign(out, x.like(r.same_dtype(x, grad_output)))


@operator("embedding_dense_backward")
def embedding_backward(
    r: Reporter, grad_output: Tensor, indices: Tensor, out: Tensor, *, num_weights: Dim, padding_idx: Dim
) -> None:
    r.gap(_UNCHECKED)
    r.assign(out, TensorType(grad_output.dtype, (num_weights, *grad_output.shape[-1:])))


@operator("convolution_backward")
def convolution_backward(
    r: Reporter,
    grad_output: Tensor,
    x: Tensor,
    weight: Tensor,
    out: Type,
    *,
    bias_sizes: Dims = (),
    stride: Dims,
    padding: Dims,
    dilation: Dims,
    transposed: bool,
    output_padding: Dims,
    groups: Dim,
    output_mask: Sequence[bool],
) -> None:
    _give_wanted(r, out, output_mask, x.like(), weight.like(), TensorType(weight.dtype, grad_output.shape[1:2]))


@operator("native_layer_norm_backward native_group_norm_backward")
def norm_backward(
    r: Reporter,
    grad_out: Tensor,
    x: Tensor,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    out: Type,
    *,
    normalized_shape: Sequence[Dim] = (),
    N: Dim = 0,
    C: Dim = 0,
    HxW: Dim = 0,
    group: Dim = 0,
    output_mask: Sequence[bool],
) -> None:
    parameter = TensorType((weight or bias or x).dtype, normalized_shape or (C,))
    _give_wanted(r, out, output_mask, x.like(), parameter, parameter)
