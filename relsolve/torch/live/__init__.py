"""Live modules and functions. Importing this imports torch."""

from relsolve.torch.live.analysis import infer_live

__all__ = ["infer_live"]
