"""Index expressions as a compiler makes them, by splitting, fusing and reordering loops."""

import ast
from math import prod

_EXTENTS = (2, 3, 4, 4, 6, 7, 8, 8, 12, 14, 16, 16, 32, 56, 64, 128)
_NAMES = "ijklmnpq"


def operations(text):
    """The number of operators and calls in an expression. The sign of a number is not one."""
    nodes = list(ast.walk(ast.parse(text, mode="eval")))
    signs = sum(isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant) for node in nodes)
    return sum(isinstance(node, (ast.BinOp, ast.UnaryOp, ast.Call, ast.Compare, ast.IfExp)) for node in nodes) - signs


def random_index(rng):
    """The text of an index, and the extent of each loop variable in it."""
    extents = {name: rng.choice(_EXTENTS) for name in _NAMES[: rng.randint(1, 4)]}
    axes = list(extents.items())
    for _ in range(rng.randint(2, 6)):
        position = rng.randrange(len(axes))
        index, extent = axes[position]
        if position + 1 < len(axes) and rng.random() < 0.55:
            inner, inner_extent = axes[position + 1]
            axes[position : position + 2] = [(f"({index}*{inner_extent} + {inner})", extent * inner_extent)]
        else:
            divisors = [k for k in range(2, min(extent, 1025)) if extent % k == 0]
            k = rng.choice(divisors if divisors and rng.random() < 0.8 else _EXTENTS)
            axes[position : position + 1] = [(f"({index}//{k})", -(-extent // k)), (f"({index} % {k})", k)]
        if rng.random() < 0.2:
            rng.shuffle(axes)
    if rng.random() < 0.5:
        return max([index for index, _ in axes], key=len), extents
    strides = [prod(extent for _, extent in axes[position + 1 :]) for position in range(len(axes))]
    return " + ".join(f"{index}*{stride}" for (index, _), stride in zip(axes, strides, strict=True)), extents
