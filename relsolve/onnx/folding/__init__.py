"""Removing the nodes that compute from sizes, by what the types prove."""

from relsolve.onnx.folding.rewriting import fold_sizes

__all__ = ["fold_sizes"]
