"""Programs that `torch.export` has traced. Reading one needs no torch, and nothing is unpickled or evaluated."""
