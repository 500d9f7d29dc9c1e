"""Windows that slide along an axis: convolution and pooling."""

from relsolve import Dim, Expr, Reporter, Tensor, ceildiv, maximum, minimum


def convolved_channels(
    r: Reporter, x: Tensor, weights: Tensor, bias: Tensor | None, groups: Dim, *, transposed: bool = False
) -> Dim:
    """The channels of a convolution's result, given at least one group.

    The weights are [out, in / groups, *kernel]; those of a `transposed` one are [in, out / groups, *kernel].
    """
    whole, per_group = weights.shape[:2]
    taken, given = (whole, per_group * groups) if transposed else (per_group * groups, whole)
    r.assert_eq(x.shape[1], taken, "the input has the channels that the weights expect")
    r.require(whole % groups == 0, f"the {'input' if transposed else 'output'} channels divide into groups")
    if bias is not None:
        r.assert_eq(r.shape(bias, 1, "the bias is a vector")[0], given, "there is one bias for each output channel")
    return given


def reach(kernel: Dim, dilation: int) -> Dim:
    """How many elements a dilated window spans."""
    return kernel if dilation == 1 else (kernel - 1) * dilation + 1


def window_count(
    r: Reporter, size: Dim, span: Dim, stride: Dim, before: Dim = 0, after: Dim = 0, *, ceil: bool = False
) -> Dim:
    """How many windows of `span` elements fit on a padded axis.

    With `ceil`, a last window may overhang, unless it would start in the padding after the axis.
    """
    least = span - before - after
    r.require_at_least(size, least - stride + 1 if ceil else least, "the window fits in the padded input")
    if not ceil:
        return (size + (stride - least)) // stride
    return r.simplify(minimum(ceildiv(size - least, stride) + 1, ceildiv(size + before, stride)))


def overhanging_count(r: Reporter, size: Dim, span: Dim, stride: int, before: int, after: int) -> Dim:
    """`window_count` for a runtime that rounds towards 0: a sole window may overhang by less than a stride."""
    least = span - before - after
    if stride == 1 or r.proves(least <= int(max(r.least(size), 1))) or not r.tolerates():
        return window_count(r, size, span, stride, before, after)
    r.require_at_least(size, maximum(least - stride + 1, 1), "the window fits in the padded input")
    # Counting within a maximum keeps a chain of pools to one: max(h//4, 1), not max(max(h//2, 1)//2, 1).
    size = r.simplify(size)
    choices = size.atom.args if isinstance(size, Expr) and size.atom and size.atom.kind == "max" else (size,)
    return maximum(*[(each + (stride - least)) // stride for each in choices], 1)


def transposed_size(
    r: Reporter, size: Dim, span: Dim, stride: int, padding: Dim, extra: Dim = 0, *, least: int = 1
) -> Dim:
    """The length that a transposed convolution gives, with `padding` cut off in all and `extra` added."""
    length = (size - 1) * stride + span + extra - padding
    r.require_at_least(length, least, "the result is not empty" if least else "the padding is within the result")
    return length
