"""PyTorch programs: saved ones, and live modules."""
