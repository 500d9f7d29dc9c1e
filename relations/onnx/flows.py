"""Which operands' elements reach each operator's result, where that isn't all of them."""

import sys

from relsolve import Flow, declare_flow

_ALL = range(sys.maxsize)
_FLOWS = {
    "Shape Size EyeLike SequenceLength": Flow(ignores=(0,)),
    "CastLike": Flow(ignores=(1,), pointwise=(0,)),
    "RandomNormal RandomUniform RandomNormalLike RandomUniformLike": Flow(ignores=(0,), random=True),
    "Bernoulli Multinomial": Flow(random=True),
    "Cast Compress Expand Flatten Gather GatherElements GatherND Identity Reshape Slice Split": Flow(pointwise=(0,)),
    "Squeeze Tile Transpose Unsqueeze": Flow(pointwise=(0,)),
    "Abs Add Clip Concat Constant Div Max Min Mod Mul Neg Sub": Flow(pointwise=_ALL),
    "And Equal Greater GreaterOrEqual Less LessOrEqual Not Or Xor": Flow(pointwise=_ALL),
    "BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Ceil Floor Relu Round Sign Sum": Flow(pointwise=_ALL),
    "Pad Scatter ScatterElements ScatterND": Flow(pointwise=(0, 2)),
    "Where": Flow(pointwise=(1, 2)),
    "ConstantOfShape": Flow(pointwise=()),
}

for _names, _flow in _FLOWS.items():
    declare_flow(_flow, *[f"onnx.{name}" for name in _names.split()])
