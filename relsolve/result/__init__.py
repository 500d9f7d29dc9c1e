"""What a finished solver has found, and how to tell it: provenance, errors as proofs, and statistics."""
