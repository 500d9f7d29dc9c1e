"""What onnxruntime's kernels run, but its loader refuses wherever onnx's own shape inference can see it."""

from __future__ import annotations

from google.protobuf.message import EncodeError
from onnx import checker, shape_inference

from relsolve.solver.reporter import Reporter

FRAGILE = "fragile-node"


def escapes_loader(r: Reporter, what: str) -> bool:
    """Whether to admit `what`, such as "a vector as `A`". Ask only where an operand is known to be so.

    The types that feed the node are then not written, as they would show it to the loader.
    """
    if not (r.tolerates() and r.once(_loads)):
        return False
    r.warn(FRAGILE, f"onnxruntime runs `{r.span}` with {what} only while the file doesn't give that shape")
    return True


def _loads(r: Reporter) -> bool:
    try:
        shape_inference.infer_shapes(r.module, strict_mode=True)
    except EncodeError:  # too large to ask
        return True
    except (shape_inference.InferenceError, checker.ValidationError, ValueError, RuntimeError):
        return False
    return True
