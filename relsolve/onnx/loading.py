"""What onnxruntime's kernels run, but its loader refuses wherever onnx's own shape inference can see it."""

from __future__ import annotations

from google.protobuf.message import EncodeError
from onnx import ModelProto, checker, shape_inference

from relsolve.solver.reporter import Reporter

FRAGILE = "fragile-node"


def escapes_loader(r: Reporter, what: str) -> bool:
    """Whether to admit `what`, such as "a vector as `A`". Ask only where an operand is known to be so.

    The types that feed the node are then not written, as they would show it to the loader.
    """
    if not (r.tolerates() and r.once(_module_loads)):
        return False
    r.warn(FRAGILE, f"onnxruntime runs `{r.span}` with {what} only while the file doesn't give that shape")
    return True


def _module_loads(r: Reporter) -> bool:
    return refusal(r.module) is None


def refusal(model: ModelProto) -> str | None:
    """Why onnx's own inference refuses the model, if it does."""
    try:
        shape_inference.infer_shapes(model, strict_mode=True)
    except EncodeError:  # too large to ask
        return None
    except (shape_inference.InferenceError, checker.ValidationError, ValueError, RuntimeError) as error:
        return " ".join(str(error).split())
    return None
