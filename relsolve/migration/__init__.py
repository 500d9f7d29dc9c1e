"""Opening what release 0.1.0 pickled."""
